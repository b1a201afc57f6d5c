package host_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestMetricsCarryTheirInstance(t *testing.T) {
	r := start(t)
	for _, metrics := range []module.Metrics{r.transport.Metrics(), r.transport.Metrics(), r.auth.Metrics()} {
		counter, err := metrics.Counter("things_total", "Things.")
		must(t, err)
		counter.Add(2)
	}
	gauge, err := r.transport.Metrics().Gauge("level", "A level.")
	must(t, err)
	gauge.Set(5)
	gauge.Add(-6)
	if _, err := r.transport.Metrics().Counter("Bad name", ""); err == nil {
		t.Error("took a bad name")
	}
	if _, err := r.transport.Metrics().Gauge("things_total", "Things."); err == nil {
		t.Error("a counter passed as a gauge")
	}
	if _, err := r.transport.Metrics().Counter("level", "A level."); err == nil {
		t.Error("a gauge passed as a counter")
	}

	var text strings.Builder
	must(t, r.auth.WriteMetrics(t.Context(), &text))
	for _, line := range []string{
		`galgo_transport_things_total{module="transport.probe"} 4`, `galgo_auth_things_total{module="auth.probe"} 2`,
		`galgo_transport_level{module="transport.probe"} -1`,
	} {
		if !strings.Contains(text.String(), line+"\n") {
			t.Errorf("no %s in:\n%s", line, &text)
		}
	}
}

func TestHealthAndAddressesShowInTheStatus(t *testing.T) {
	r := start(t)
	status := func() wire.ModuleStatus {
		modules := r.Status().Modules
		return modules[slices.IndexFunc(modules, func(m wire.ModuleStatus) bool { return m.ID == "transport.probe" })]
	}
	r.transport.Listening("probe", &net.TCPAddr{IP: net.IPv6loopback, Port: 7})
	r.transport.ReportHealth(errors.New("unwell"))
	equal(t, "degraded", status(), wire.ModuleStatus{ID: "transport.probe", Listening: []string{"probe://[::1]:7"}, Problem: "unwell"})
	reasons, err := r.transport.NotReady(t.Context())
	must(t, err)
	equal(t, "reasons not to be ready", len(reasons), 0)
	r.transport.ReportHealth(nil)
	equal(t, "healthy", status().Problem, "")
}

func TestDirIsPrivateAndLasts(t *testing.T) {
	r := start(t)
	dirOf := func(p *probe) string {
		dir, err := p.Dir()
		must(t, err)
		return dir
	}
	dir := dirOf(&r.transport)
	info, err := os.Stat(dir)
	must(t, err)
	equal(t, "its mode", info.Mode().Perm(), 0o700)
	r.Restart()
	equal(t, "after a restart", dirOf(&r.transport), dir)
	equal(t, "shared with another instance", dirOf(&r.auth) == dir, false)
}

func TestTheOrderOfStartsAndStopsAndAFailedStart(t *testing.T) {
	errBroken, dataDir := errors.New("broken"), t.TempDir()
	run := func(failing string) (steps []string, err error) {
		var factories []module.Factory
		settings := config.Config{DataDir: dataDir, Logger: hclog.NewNullLogger()}
		for _, name := range []string{"one", "two", "three", "users"} {
			p := &probe{}
			step := func(verb string) func() error {
				return func() error {
					reasons, _ := p.NotReady(t.Context())
					_, stateErr := p.State().Commit(t.Context(), module.Change{})
					must(t, stateErr)
					if steps = append(steps, fmt.Sprint(verb, " ", name, " ", reasons)); verb+" "+name == failing {
						return errBroken
					}
					return nil
				}
			}
			p.onStart, p.onStop = step("start"), step("stop")
			factory := p.asTransport(name)
			if name == "users" {
				factory = p.asAuth(name)
			}
			factories, settings.Modules = append(factories, factory), append(settings.Modules, config.Module{Kind: factory.Kind(), Name: name})
		}
		b, err := broker.New(settings, factories...)
		must(t, err)
		if err = b.Start(t.Context()); err == nil {
			err = b.Stop(t.Context())
		}
		return steps, err
	}
	starts := []string{
		"start users [auth.users is starting]", "start one [transport.one is starting]",
		"start two [transport.two is starting]", "start three [transport.three is starting]",
	}
	stops := []string{
		"stop three [the broker is stopping]", "stop two [the broker is stopping]",
		"stop one [the broker is stopping]", "stop users [the broker is stopping]",
	}

	steps, err := run("start two")
	equal(t, "a failed start", steps, slices.Concat(starts[:3], stops[1:]))
	equal(t, "its error", fmt.Sprint(err), "transport.two: broken")
	// That this starts shows that the failure unlocked the data directory.
	steps, err = run("stop two")
	equal(t, "a failed stop", steps, slices.Concat(starts, stops))
	wantError(t, err, errBroken)
}
