package broker_test

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/plugins/tiering"
	quic "github.com/galgo-mq/galgo/plugins/transport-quic"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	ws "github.com/galgo-mq/galgo/plugins/transport-ws"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	anyPort      = "127.0.0.1:0"
	rootPassword = "root-password"
)

// reloading is a broker whose "file" is the modules last given to it.
type reloading struct {
	*broker.Broker
	t    *testing.T
	base config.Config

	mu   sync.Mutex
	file config.Config
	// onStart and onAsk, unless nil, are called by each gate.
	onStart, onAsk func(context.Context, *gateConfig)
}

func startReloading(t *testing.T, modules ...config.Module) *reloading {
	t.Helper()
	r := &reloading{t: t, base: config.Config{DataDir: t.TempDir(), Logger: hclog.New(&hclog.LoggerOptions{Output: t.Output()})}}
	gates := module.NewAuth("gate", "", func() *gateConfig { return &gateConfig{} },
		func(_ module.Host, c *gateConfig) (module.Authenticator, error) { return &gate{r: r, config: c}, nil })
	var err error
	if r.Broker, err = broker.New(r.write(modules...), tcp.Factory(), quic.Factory(), ws.Factory(), auth.Builtin(), tiering.Dir(), gates); err != nil {
		t.Fatal(err)
	}
	r.AllowReload(func() (config.Config, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.file, nil
	}, nil)
	t.Cleanup(func() { equal(t, "stopping", r.Stop(context.Background()), nil) })
	if err := r.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *reloading) write(modules ...config.Module) config.Config {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.file = r.base
	r.file.Modules = modules
	return r.file
}

func (r *reloading) expect(want wire.ReloadReport, modules ...config.Module) {
	r.t.Helper()
	report, err := r.Reload(r.t.Context(), r.write(modules...))
	equal(r.t, "the error", err, nil)
	equal(r.t, "the report", report, want)
}

func (r *reloading) fails(parts []string, modules ...config.Module) {
	r.t.Helper()
	report, err := r.Reload(r.t.Context(), r.write(modules...))
	if err == nil {
		r.t.Fatalf("it succeeded: %+v", report)
	}
	hasAll(r.t, err.Error(), parts...)
	report.Errors = nil
	equal(r.t, "the rest of the report", report, wire.ReloadReport{})
}

func hasAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (r *reloading) module(id string) wire.ModuleStatus {
	for _, m := range r.Status().Modules {
		if m.ID == id {
			return m
		}
	}
	return wire.ModuleStatus{}
}

// url is empty if the instance does not listen.
func (r *reloading) url(id string) string { return strings.Join(r.module(id).Listening, ",") }

func (r *reloading) addr(id string) string {
	_, addr, _ := strings.Cut(r.url(id), "://")
	return addr
}

func (r *reloading) client(id string, options ...client.Option) *client.Client {
	r.t.Helper()
	c, err := client.New(append(options, client.Seeds(r.url(id)), client.Transports(quic.Client(), ws.Client()), client.RetryTimeout(0))...)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { c.Close() })
	return c
}

func (r *reloading) root(id string, options ...client.Option) *client.Client {
	r.t.Helper()
	return r.client(id, append(options, client.Credentials("galgo", rootPassword))...)
}

// connectionOf returns a number that is another after a reconnect.
func connectionOf(t *testing.T, c *client.Client) uint32 {
	t.Helper()
	me, err := c.Me(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return me.ID
}

func takenPort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", anyPort)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func tcpAt(instance, addr string) config.Module {
	return config.Module{Kind: module.KindTransport, Name: "tcp", Instance: instance, Settings: &tcp.Config{Listen: addr}}
}

func builtin() config.Module {
	return config.Module{Kind: module.KindAuth, Name: "builtin", Settings: &auth.BuiltinConfig{RootPassword: rootPassword}}
}

// gate is an auth module that answers for every token.
type gate struct {
	r      *reloading
	config *gateConfig
	life   context.Context
	stop   context.CancelFunc
}

type gateConfig struct {
	// User is whom it admits, and 0 to refuse.
	User      uint32 `setting:"id" help:"-"`
	RulesFile string `setting:"rules_file" help:"-"`
}

func (*gateConfig) Validate() error { return nil }

func gateOf(instance string, c gateConfig) config.Module {
	return config.Module{Kind: module.KindAuth, Name: "gate", Instance: instance, Settings: &c}
}

func (g *gate) hooks() (onStart, onAsk func(context.Context, *gateConfig)) {
	g.r.mu.Lock()
	defer g.r.mu.Unlock()
	return g.r.onStart, g.r.onAsk
}

func (r *reloading) hook(onStart, onAsk func(context.Context, *gateConfig)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onStart, r.onAsk = onStart, onAsk
}

func (g *gate) Start(ctx context.Context) (err error) {
	g.life, g.stop = context.WithCancel(context.Background())
	if onStart, _ := g.hooks(); onStart != nil {
		onStart(ctx, g.config)
	}
	if g.config.RulesFile != "" {
		_, err = os.ReadFile(g.config.RulesFile)
	}
	return errors.Join(err, ctx.Err())
}

func (g *gate) Stop(context.Context) error {
	g.stop()
	return nil
}

func (g *gate) Authenticate(_ context.Context, credential module.Credential) (module.Principal, error) {
	if credential.Kind != module.CredentialToken {
		return module.Principal{}, module.ErrNotMine
	}
	if _, onAsk := g.hooks(); onAsk != nil {
		onAsk(g.life, g.config)
	}
	switch {
	case g.life.Err() != nil: // as a module might that has dropped its users
		return module.Principal{}, module.ErrNotMine
	case g.config.User == 0:
		return module.Principal{}, module.ErrBadCredential
	}
	return module.Principal{UserID: g.config.User, Name: "visitor"}, nil
}
