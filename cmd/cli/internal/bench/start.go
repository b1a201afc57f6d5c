package bench

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/internal/bench/rig"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/listen"
)

// startBroker starts one process, and returns a server for each of its listeners.
func startBroker(ctx context.Context, parent string, plan Plan, log io.Writer) ([]*server, error) {
	tls, err := listen.GeneratedTLS(parent)
	if err != nil {
		return nil, err
	}
	// Only a file keeps the other transports from their default ports.
	var settings []byte
	listeners, plainTCP := plan.Listeners, Listener{Module: "tcp", Scheme: "tcp"}
	if slices.Contains(listeners, Listener{Module: HTTP, Scheme: HTTP}) && !slices.Contains(listeners, plainTCP) {
		listeners = append(slices.Clip(listeners), plainTCP) // to create and delete the topics
	}
	for _, l := range listeners {
		settings = fmt.Appendf(settings, "transport %q %q {\nlisten = \"127.0.0.1:0\"\n", l.Module, l.name())
		if l.Plugin {
			settings = append(settings, "plugin {}\n"...)
		}
		if l.TLS {
			settings = append(settings, "tls {\ncert_file = env(\"BENCH_CERT\")\nkey_file = env(\"BENCH_KEY\")\n}\n"...)
		}
		settings = append(settings, "}\n"...)
	}
	file, dir, password := filepath.Join(parent, "galgo.hcl"), filepath.Join(parent, "galgo"), rand.Text()
	if err := os.WriteFile(file, settings, 0o600); err != nil {
		return nil, err
	}
	env := []string{"GALGO_ROOT_PASSWORD=" + password, "XDG_STATE_HOME=" + parent, "TMPDIR=" + parent, "BENCH_CERT=" + tls.CertFile, "BENCH_KEY=" + tls.KeyFile}
	p, err := rig.Start(ctx, rig.Command{
		Args: []string{"serve", "--config", file, "--data-dir", dir, "--set", "log_level=warn"},
		Env:  env, CPUs: plan.ServerCPUs, Listeners: len(listeners), Log: log,
	})
	if err != nil {
		return nil, err
	}

	var servers []*server
	for i, l := range plan.Listeners {
		if l.Scheme == HTTP {
			s := localServer(l.name(), p, dir, password, client.Seeds(p.URLs[slices.Index(listeners, plainTCP)]))
			s.openChannel = func(ctx context.Context, shape load.Shape) (load.Channel, error) {
				return openHTTP(ctx, p.URLs[i], password, s.stream, shape)
			}
			servers = append(servers, s)
			continue
		}
		name, options := l.name(), []client.Option{client.Seeds(p.URLs[i]), client.Transports(plan.Transports...)}
		if len(plan.Listeners) == 1 && l.Scheme == "tcp" {
			name = "galgo"
		}
		if l.TLS {
			options = append(options, client.CAFile(tls.CertFile))
		}
		servers = append(servers, localServer(name, p, dir, password, options...))
	}
	return servers, nil
}

func startFloor(ctx context.Context, parent string, cpus []int, log io.Writer) (*server, error) {
	dir := filepath.Join(parent, "floor")
	p, err := rig.Start(ctx, rig.Command{Args: []string{"bench", "floor-server", dir}, CPUs: cpus, Listeners: 1, Log: log})
	if err != nil {
		return nil, err
	}
	return localServer("floor", p, dir, "unchecked", client.Seeds(p.URLs[0])), nil
}

func localServer(name string, p *rig.Process, dir, password string, options ...client.Option) *server {
	options = append(options, client.Credentials("galgo", password), client.RetryTimeout(patience))
	connect := func(context.Context) (*client.Client, error) { return client.New(options...) }
	return &server{name: name, connect: connect, process: p, dir: dir}
}
