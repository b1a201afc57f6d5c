// Package brokertest starts a real broker for a test, on a free loopback port
// and with its data in a temporary directory.
//
//	b := brokertest.Start(t)
//	_, err := b.Client().CreateStream(t.Context(), "orders")
package brokertest

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The root user's credentials.
const (
	Username = "galgo"
	Password = "test-password"
)

const stopTimeout = 10 * time.Second

// Broker is stopped when its test ends.
type Broker struct {
	t         testing.TB
	config    config.Config
	factories []module.Factory
	door      *door

	mu      sync.Mutex
	running *broker.Broker
}

// Option changes how a broker starts.
type Option func(*Broker)

// Configure changes the configuration. Modules that it appends need their
// factories, from [WithModules].
func Configure(change func(*config.Config)) Option { return func(b *Broker) { change(&b.config) } }

// WithModules makes further modules available. If one is transport.tcp, the
// broker's own way in for the test gives up that name.
func WithModules(factories ...module.Factory) Option {
	return func(b *Broker) {
		for _, factory := range factories {
			if factory.Kind() == module.KindTransport && factory.Name() == doorName {
				b.factories[0], b.config.Modules[0].Name = b.door.factory(otherDoorName), otherDoorName
			}
			b.factories = append(b.factories, factory)
		}
	}
}

// Run adds a module and one instance of it, with nil settings for its defaults.
// At a restart, it replaces the settings of that instance.
func Run(factory module.Factory, settings module.Config) Option {
	return func(b *Broker) {
		if !slices.ContainsFunc(b.factories[1:], func(f module.Factory) bool { return f.ID() == factory.ID() }) {
			WithModules(factory)(b)
		}
		if i := slices.IndexFunc(b.config.Modules, func(m config.Module) bool { return m.ID() == factory.ID() }); i >= 0 {
			b.config.Modules[i].Settings = settings
			return
		}
		b.config.Modules = append(b.config.Modules, config.Module{Kind: factory.Kind(), Name: factory.Name(), Settings: settings})
	}
}

// InMemory gives the broker no port, so that it can run on the fake clock of
// testing/synctest. Clients reach it through [Broker.Dial].
func InMemory() Option { return func(b *Broker) { b.door.inMemory = true } }

// Start starts a broker, whose logs go to the test's output.
func Start(t testing.TB, options ...Option) *Broker {
	t.Helper()
	b := &Broker{t: t, door: &door{}}
	b.factories = []module.Factory{b.door.factory(doorName), auth.Builtin()}
	b.config = baseConfig(t)
	b.config.Modules = []config.Module{{Kind: module.KindTransport, Name: doorName}, rootModule()}
	t.Cleanup(func() {
		b.stop()
		b.door.close()
	})
	b.start(options)
	return b
}

func baseConfig(t testing.TB) config.Config {
	return config.Config{DataDir: t.TempDir(), Logger: hclog.New(&hclog.LoggerOptions{Name: "galgo", Output: t.Output()})}
}

func rootModule() config.Module {
	return config.Module{Kind: module.KindAuth, Name: "builtin", Settings: &auth.BuiltinConfig{RootUsername: Username, RootPassword: Password}}
}

func (b *Broker) start(options []Option) {
	b.t.Helper()
	for _, option := range options {
		option(b)
	}
	started, err := broker.New(b.config, b.factories...)
	if err == nil {
		err = started.Start(b.t.Context())
	}
	if err != nil {
		b.t.Fatalf("starting the broker: %v", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running = started
}

func (b *Broker) current() *broker.Broker {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.running
}

func (b *Broker) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	if running := b.current(); running != nil {
		if err := running.Stop(ctx); err != nil {
			b.t.Errorf("stopping the broker: %v", err)
		}
	}
}

// Restart stops the broker and starts another with the same data and address.
// Connections break, and 0.12 sessions live on.
func (b *Broker) Restart(options ...Option) {
	b.t.Helper()
	b.stop()
	b.start(options)
}

// Addr returns the TCP address, as host:port.
func (b *Broker) Addr() string { return b.door.addr() }

// AddrOf returns the host:port that an instance such as "transport.ws" listens
// at, or "". It may change at a restart.
func (b *Broker) AddrOf(instance string) string { return addressIn(b.Status(), instance) }

func addressIn(status wire.NodeStatus, instance string) string {
	for _, m := range status.Modules {
		if m.ID == instance && len(m.Listening) > 0 {
			_, address, _ := strings.Cut(m.Listening[0], "://")
			return address
		}
	}
	return ""
}

// Dial opens a connection to the broker. It ignores address, which is there so
// that the method can be given to [client.Dialer].
func (b *Broker) Dial(ctx context.Context, _ string) (net.Conn, error) { return b.door.dial(ctx) }

// Status describes the broker.
func (b *Broker) Status() wire.NodeStatus { return b.current().Status() }

// Client returns a client of the root user, unless the options name another. It
// is closed when the test ends.
func (b *Broker) Client(options ...client.Option) *client.Client {
	b.t.Helper()
	c, err := client.New(slices.Concat([]client.Option{client.Dialer(b.Dial), client.Credentials(Username, Password)}, options)...)
	if err != nil {
		b.t.Fatalf("making a client: %v", err)
	}
	b.t.Cleanup(func() { c.Close() })
	return c
}
