package broker_test

import (
	"context"
	"crypto/tls"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/tiering"
	quic "github.com/galgo-mq/galgo/plugins/transport-quic"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	ws "github.com/galgo-mq/galgo/plugins/transport-ws"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestReloadTouchesOnlyWhatDiffers(t *testing.T) {
	r := startReloading(t, builtin(), tcpAt("kept", anyPort), tcpAt("changed", anyPort), tcpAt("removed", anyPort))
	kept, removed := r.root("transport.tcp.kept"), r.root("transport.tcp.removed")
	connection := connectionOf(t, kept)
	connectionOf(t, removed)
	r.expect(wire.ReloadReport{}, tcpAt("removed", anyPort), tcpAt("changed", anyPort), tcpAt("kept", anyPort), builtin())

	// Each takes a port that another gives up.
	first, second := r.addr("transport.tcp.changed"), r.addr("transport.tcp.removed")
	r.expect(wire.ReloadReport{Started: []string{"transport.tcp.added"}, Restarted: []string{"transport.tcp.changed"}, Stopped: []string{"transport.tcp.removed"}},
		builtin(), tcpAt("added", first), tcpAt("kept", anyPort), tcpAt("changed", second))
	equal(t, "the addresses", []string{r.addr("transport.tcp.added"), r.addr("transport.tcp.changed"), r.addr("transport.tcp.removed")}, []string{first, second, ""})
	connectionOf(t, r.root("transport.tcp.added"))
	equal(t, "the untouched connection", connectionOf(t, kept), connection)
}

func TestReloadAppliesTopicDefaultsAndNamesWhatNeedsARestart(t *testing.T) {
	r := startReloading(t, builtin(), tcpAt("", anyPort))
	root, dataDir := r.root("transport.tcp"), r.Status().DataDir
	r.base.DataDir, r.base.Kernel.OpenSegments, r.base.Topics.Durability = t.TempDir(), 7, "replicated"
	needsRestart := []string{"data_dir", "kernel.open_segments"}
	r.expect(wire.ReloadReport{Applied: []string{"topics.durability"}, NeedsRestart: needsRestart}, builtin(), tcpAt("", anyPort))
	r.expect(wire.ReloadReport{NeedsRestart: needsRestart}, builtin(), tcpAt("", anyPort))
	equal(t, "the data directory", r.Status().DataDir, dataDir)

	_, err := root.CreateStream(t.Context(), "s")
	equal(t, "creating a stream", err, nil)
	topic, err := root.CreateTopic(t.Context(), "s", "t", 1, nil)
	equal(t, "creating a topic", err, nil)
	durability := ""
	for _, option := range topic.Derived {
		if option.Key == "durability" {
			durability = string(option.Value.Bytes)
		}
	}
	equal(t, "its durability", durability, "replicated")
}

func TestReloadLeavesTieringAsItStarted(t *testing.T) {
	archive := func() config.Module {
		return config.Module{Kind: module.KindTiering, Name: "dir", Settings: &tiering.DirConfig{Path: t.TempDir()}}
	}
	first := archive()
	r := startReloading(t, builtin(), tcpAt("", anyPort), first)
	r.expect(wire.ReloadReport{NeedsRestart: []string{"tiering.dir.path"}}, builtin(), tcpAt("", anyPort), archive())
	r.expect(wire.ReloadReport{NeedsRestart: []string{"tiering.dir"}, Started: []string{"transport.tcp.new"}}, builtin(), tcpAt("", anyPort), tcpAt("new", anyPort))
	equal(t, "the instance", r.module("tiering.dir").ID, "tiering.dir")
	r.expect(wire.ReloadReport{}, builtin(), tcpAt("", anyPort), tcpAt("new", anyPort), first)
}

func TestBadSettingsChangeNothing(t *testing.T) {
	running := tcpAt("", anyPort)
	r := startReloading(t, builtin(), running)
	root := r.root("transport.tcp")
	connection := connectionOf(t, root)
	r.base.Topics.Durability = "replicated"
	r.fails([]string{"transport.tcp.new.listen", "nothing was changed"}, builtin(), tcpAt("new", "nonsense"))
	hasAll(t, strings.Join(r.Status().Problems, "\n"), "last reload: transport.tcp.new.listen")

	running.Settings.(*tcp.Config).Listen = "localhost:0"
	r.fails([]string{"edited in place"}, builtin(), running)
	running.Settings.(*tcp.Config).Listen = anyPort

	r.expect(wire.ReloadReport{Applied: []string{"topics.durability"}}, builtin(), running)
	equal(t, "the problems", r.Status().Problems, []string{})
	equal(t, "the connection", connectionOf(t, root), connection)
}

func TestAModuleThatDoesNotStartBringsBackTheOldOnes(t *testing.T) {
	r := startReloading(t, builtin(), tcpAt("", anyPort), tcpAt("other", anyPort))
	addr, taken := r.addr("transport.tcp"), takenPort(t)
	r.expect(wire.ReloadReport{Restarted: []string{"transport.tcp"}}, builtin(), tcpAt("", addr), tcpAt("other", anyPort))

	r.fails([]string{taken, "transport.tcp runs with its old settings again", "transport.tcp.other runs with its old settings again"},
		builtin(), tcpAt("new", addr), tcpAt("", taken))
	equal(t, "the address", r.addr("transport.tcp"), addr)
	equal(t, "the added module", r.module("transport.tcp.new").ID, "")
	connectionOf(t, r.root("transport.tcp"))
	connectionOf(t, r.root("transport.tcp.other"))

	r.fails([]string{taken, "no transport module was added"}, builtin(), tcpAt("", addr), tcpAt("other", anyPort), tcpAt("new", taken))
	r.expect(wire.ReloadReport{}, builtin(), tcpAt("", addr), tcpAt("other", anyPort))
}

// eventually is for what the broker does after its reply, or by its own clock.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for", what)
		}
	}
}

func TestAReloadIsAnsweredThroughTheTransportThatItRestarts(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server := authority.Issue(t, "server")
	keys := &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile}
	for name, settings := range map[string]func(addr string) module.Config{
		"tcp":  func(addr string) module.Config { return &tcp.Config{Listen: addr, TLS: keys} },
		"ws":   func(addr string) module.Config { return &ws.Config{Listen: addr, TLS: keys} },
		"quic": func(addr string) module.Config { return &quic.Config{Listen: addr, TLS: keys} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			id := "transport." + name
			at := func(addr string) config.Module {
				return config.Module{Kind: module.KindTransport, Name: name, Settings: settings(addr)}
			}
			r := startReloading(t, builtin(), at(anyPort))
			addr := r.addr(id)
			ask := func(modules ...config.Module) wire.ReloadReport {
				t.Helper()
				r.write(modules...)
				root := r.root(id, client.CAFile(authority.File))
				report, err := root.Reload(t.Context())
				equal(t, "the error", err, nil)
				root.Close()
				return report
			}
			// A further reload waits for the end of the last, and finds nothing left to do.
			settled := func(m config.Module) {
				t.Helper()
				r.expect(wire.ReloadReport{}, builtin(), m)
				equal(t, "the address", r.addr(id), addr)
			}

			want := wire.ReloadReport{Restarted: []string{id}}
			if name == "quic" { // Its connections need the listener's socket.
				want = wire.ReloadReport{Pending: []string{id}}
			}
			r.expect(wire.ReloadReport{Restarted: []string{id}}, builtin(), at(addr))
			withUser := at(addr)
			withUser.User = "galgo"
			equal(t, "on the same port", ask(builtin(), withUser), want)
			settled(withUser)

			// It fails on any machine, for want of a key.
			broken := tcpAt("broken", anyPort)
			broken.Settings.(*tcp.Config).TLS = &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile + ".missing"}
			report := ask(builtin(), broken)
			if name == "quic" {
				equal(t, "pending", report.Pending, []string{"transport.tcp.broken"})
				eventually(t, "the failure", func() bool { return len(r.Status().Problems) > 0 })
				report.Errors = r.Status().Problems
			}
			hasAll(t, strings.Join(report.Errors, "\n"), "key_file", id+" runs with its old settings again")
			settled(withUser)

			equal(t, "removed", ask(builtin(), tcpAt("next", anyPort)), wire.ReloadReport{Started: []string{"transport.tcp.next"}, Stopped: []string{id}})
			connectionOf(t, r.root("transport.tcp.next"))
		})
	}
}

func TestARenewedCertificateRestartsNothing(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	old, renewed := authority.Issue(t, "old"), authority.Issue(t, "renewed")
	secured := func(identity tlstest.Identity) config.Module {
		m := tcpAt("", anyPort)
		m.Settings.(*tcp.Config).TLS = &listen.TLS{CertFile: identity.CertFile, KeyFile: identity.KeyFile}
		return m
	}
	r := startReloading(t, builtin(), secured(old))
	root := r.root("transport.tcp", client.CAFile(authority.File))
	connection := connectionOf(t, root)
	served := func() string {
		conn, err := tls.Dial("tcp", r.addr("transport.tcp"), &tls.Config{RootCAs: authority.Pool})
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	equal(t, "renewing", errors.Join(os.Rename(renewed.CertFile, old.CertFile), os.Rename(renewed.KeyFile, old.KeyFile)), nil)
	r.expect(wire.ReloadReport{}, builtin(), secured(old))
	eventually(t, "the new certificate", func() bool { return served() == "renewed" })
	equal(t, "the connection", connectionOf(t, root), connection)

	r.expect(wire.ReloadReport{Restarted: []string{"transport.tcp"}}, builtin(), secured(authority.Issue(t, "elsewhere")))
	equal(t, "the certificate in another file", served(), "elsewhere")
}

func TestStopCutsAReloadShort(t *testing.T) {
	r := startReloading(t, builtin(), tcpAt("", anyPort))
	starting, done := make(chan struct{}), make(chan error)
	r.hook(func(ctx context.Context, _ *gateConfig) {
		close(starting)
		<-ctx.Done()
	}, nil)
	go func() {
		_, err := r.Reload(context.Background(), r.write(builtin(), gateOf("", gateConfig{}), tcpAt("", anyPort)))
		done <- err
	}()
	<-starting
	equal(t, "stopping", r.Stop(t.Context()), nil)
	hasAll(t, (<-done).Error(), "context canceled")
	_, err := r.Reread(t.Context())
	hasAll(t, err.Error(), "only a running broker")
}

func TestAnEmbedderHasToAllowTheCommand(t *testing.T) {
	if _, err := brokertest.Start(t).Client().Reload(t.Context()); !errors.Is(err, wire.StatusFeatureUnavailable) {
		t.Errorf("got %v", err)
	}
}
