package test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// manifest has the fields of a ConfigMap and a StatefulSet that the broker depends on.
type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		ServiceName string `yaml:"serviceName"`
		Replicas    int
		Template    struct {
			Spec struct{ Containers []container }
		}
	}
}

type container struct {
	Args []string
	Env  []struct {
		Name      string
		ValueFrom struct {
			FieldRef struct {
				FieldPath string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Ports []struct {
		Name string
		Port int `yaml:"containerPort"`
	}
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

func readManifests(t *testing.T) map[string]manifest {
	file, err := os.Open("../examples/kubernetes/galgo.yaml")
	check(t, err)
	defer file.Close()
	byKind := map[string]manifest{}
	for documents := yaml.NewDecoder(file); ; {
		var m manifest
		err := documents.Decode(&m)
		if errors.Is(err, io.EOF) {
			return byKind
		}
		check(t, err)
		byKind[m.Kind] = m
	}
}

func TestEachPodOfTheStatefulSetHasAValidConfiguration(t *testing.T) {
	t.Parallel()
	manifests := readManifests(t)
	set, text := manifests["StatefulSet"], manifests["ConfigMap"].Data["galgo.hcl"]
	if nodes := strings.Count(text, `node "`); nodes != set.Spec.Replicas || nodes < 3 {
		t.Fatalf("the roster has %d nodes, for %d pods", nodes, set.Spec.Replicas)
	}
	pod := set.Spec.Template.Spec.Containers[0]
	var ports []string
	for _, port := range pod.Ports {
		ports = append(ports, fmt.Sprint(port.Name, " = ", port.Port))
	}
	if line := "ports = { " + strings.Join(ports, ", ") + " }"; strings.Count(text, line) != set.Spec.Replicas {
		t.Errorf("not every node has %s", line)
	}

	for ordinal := range set.Spec.Replicas {
		home, name := galgotest.NewHome(t), fmt.Sprint(set.Metadata.Name, "-", ordinal)
		check(t, os.WriteFile(filepath.Join(home.Dir, "galgo.hcl"), []byte(text), 0o600))
		args := strings.Replace(strings.Join(pod.Args, " "), "serve --config /etc/galgo/", "", 1)
		for _, variable := range pod.Env {
			value := map[string]string{"metadata.name": name, "metadata.namespace": "shop", "": "not a real secret of a pod"}[variable.ValueFrom.FieldRef.FieldPath]
			home.Env, args = append(home.Env, variable.Name+"="+value), strings.ReplaceAll(args, "$("+variable.Name+")", value)
		}
		succeeds(t, home.Run("", strings.Fields("validate "+args)...))
		mentions(t, succeeds(t, home.Run("", strings.Fields("config show "+args)...)), `"`+name+"."+set.Spec.ServiceName+`.shop.svc"`)
	}
}

func TestTheStatefulSetsProbesAnswerWithoutALogin(t *testing.T) {
	t.Parallel()
	pod := readManifests(t)["StatefulSet"].Spec.Template.Spec.Containers[0]
	b := galgotest.Start(t, galgotest.Options{Args: []string{"--set", "transport.http.listen=127.0.0.1:0"}})
	for _, probe := range []probe{pod.Startup, pod.Liveness, pod.Readiness} {
		request, err := http.NewRequestWithContext(patient(t), http.MethodGet, b.WaitForLog(listeningOnHTTP)[1]+probe.Get.Path, nil)
		check(t, err)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		check(t, response.Body.Close())
		if probe.Get.Port != "http" || response.StatusCode != http.StatusOK {
			t.Errorf("%+v gets %s", probe.Get, response.Status)
		}
	}
}

func TestThePackagedConfigurationsAreValid(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"galgo.hcl", "container.hcl"} {
		path, err := filepath.Abs("../packaging/" + name)
		check(t, err)
		succeeds(t, galgotest.NewHome(t).Run("", "validate", path))
	}
}
