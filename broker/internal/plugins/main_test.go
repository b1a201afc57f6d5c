package plugins_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/plugins/tiering"
	"github.com/galgo-mq/galgo/plugins/tiering/s3"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	quic "github.com/galgo-mq/galgo/plugins/transport-quic"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	ws "github.com/galgo-mq/galgo/plugins/transport-ws"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	anyPort = "127.0.0.1:0"
	// patience ends a wait for what a broken supervisor would never do.
	patience = time.Minute
)

// TestMain also makes this program a plugin, and a broker to kill.
func TestMain(m *testing.M) {
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	plugin.ServeIfChild(tcp.Factory(), ws.Factory(), quic.Factory(), httpapi.Factory(),
		auth.Builtin(), auth.JWT(), auth.MTLS(), tiering.Dir(), s3.Factory(), prober(), blabber(), crowder())
	switch os.Args[len(os.Args)-1] {
	case "as-plugin":
		plugin.Serve(moody())
	case "as-broker":
		serveUntilKilled(os.Args[1], os.Args[2])
	default:
		goleak.VerifyTestMain(m)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantWords(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got the error %v, want one with %q", err, word)
		}
	}
}

func ownProgram(t *testing.T) string {
	path, err := os.Executable()
	must(t, err)
	return path
}

func script(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "plugin.sh")
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700))
	return path
}

// moody is an auth module that misbehaves as a login's username tells it to.
func moody() module.Factory {
	return module.NewAuth("moody", "Misbehaves.", func() *moodyConfig { return &moodyConfig{Greeting: "hello", Nap: time.Second} },
		func(host module.Host, settings *moodyConfig) (module.Authenticator, error) {
			logins, err := host.Metrics().Counter("logins_total", "Logins seen.")
			return &moodyAuth{settings, host, logins}, err
		})
}

type moodyConfig struct {
	Greeting string        `setting:"greeting" help:"What it logs."`
	Nap      time.Duration `setting:"nap" help:"At most an hour."`
	Spoiler  string        `setting:"spoiler" help:"A file whose presence fails the start."`
	Stubborn bool          `setting:"stubborn" help:"Whether its Stop hangs."`
}

func (c *moodyConfig) Validate() error {
	if c.Nap > time.Hour {
		return &module.SettingError{Key: "nap", Err: errors.New("is too long")}
	}
	return nil
}

type moodyAuth struct {
	*moodyConfig
	host   module.Host
	logins module.Counter
}

func (m *moodyAuth) Start(context.Context) error {
	if _, err := os.Stat(m.Spoiler); err == nil {
		return errors.New("spoiled")
	}
	m.host.Logger().Warn(m.Greeting, "nap", m.Nap.String(), "given", os.Getenv("GIVEN"), "leaked", os.Getenv("BROKER_SECRET"))
	fmt.Println("a plain line")
	fmt.Fprintln(os.Stderr, `{"@message": 7, "@level": []}`)
	return nil
}

func (m *moodyAuth) Stop(context.Context) error {
	if m.Stubborn {
		select {}
	}
	return nil
}

func (m *moodyAuth) Authenticate(ctx context.Context, credential module.Credential) (module.Principal, error) {
	m.logins.Add(1)
	switch credential.Username {
	case "crash":
		panic("as asked")
	case "hang":
		select {}
	case "wrong":
		return module.Principal{}, module.ErrBadCredential
	case "guest":
		// This also sends the metrics.
		return module.Principal{UserID: 7, Name: "guest"}, m.host.WriteMetrics(ctx, io.Discard)
	}
	return module.Principal{}, module.ErrNotMine
}

func moodyBlock(t *testing.T, settings module.Config) config.Module {
	return config.Module{Kind: module.KindAuth, Name: "moody", Settings: settings, Plugin: &config.Plugin{Command: ownProgram(t), Args: []string{"as-plugin"}}}
}

// node is a broker whose log a test can wait on.
type node struct {
	*brokertest.Broker
	t *testing.T

	mu      sync.Mutex
	lines   []string
	written chan struct{}
}

// start puts block first, so that an auth module is asked before the built-in one.
func start(t *testing.T, block config.Module, options ...brokertest.Option) *node {
	n := &node{t: t, written: make(chan struct{}, 1)}
	n.Broker = brokertest.Start(t, append(options, brokertest.Configure(func(c *config.Config) {
		c.Modules = append([]config.Module{block}, c.Modules...)
		c.Logger = hclog.New(&hclog.LoggerOptions{Output: n, DisableTime: true})
	}))...)
	return n
}

func (n *node) Write(line []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lines = append(n.lines, string(line))
	select {
	case n.written <- struct{}{}:
	default:
	}
	return len(line), nil
}

// awaitLog takes the first line that has words.
func (n *node) awaitLog(words string) string {
	n.t.Helper()
	for timeout := time.After(patience); ; {
		n.mu.Lock()
		for i, line := range n.lines {
			if strings.Contains(line, words) {
				n.lines = append(n.lines[:i], n.lines[i+1:]...)
				n.mu.Unlock()
				return line
			}
		}
		seen := strings.Join(n.lines, "")
		n.mu.Unlock()
		select {
		case <-n.written:
		case <-timeout:
			n.t.Fatalf("the log never had %q:\n%s", words, seen)
		}
	}
}

func (n *node) module(id string) wire.ModuleStatus {
	for _, status := range n.Status().Modules {
		if status.ID == id {
			return status
		}
	}
	n.t.Fatalf("there is no module %s", id)
	return wire.ModuleStatus{}
}
