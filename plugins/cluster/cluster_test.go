package cluster

import (
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/sim/future"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/module"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// bare is a module with no kernel: its host and its broker.
type bare struct {
	module.Host
	replication.Cluster
	instance module.Module
	name     string
	ports    *sync.Map // by node
	id       atomic.Pointer[string]
	health   atomic.Pointer[error]
	metrics  sync.Map
}

type number struct{ atomic.Int64 }

func (n *number) Add(delta float64) { n.Int64.Add(int64(delta)) }
func (n *number) Set(value float64) { n.Store(int64(value)) }

func (*bare) CountSocket() (func(), error) { return func() {}, nil }

func (b *bare) metric(name string) *number {
	found, _ := b.metrics.LoadOrStore(name, new(number))
	return found.(*number)
}

func (b *bare) Logger() hclog.Logger                           { return hclog.NewNullLogger() }
func (b *bare) Metrics() module.Metrics                        { return b }
func (b *bare) Counter(name, _ string) (module.Counter, error) { return b.metric(name), nil }
func (b *bare) Gauge(name, _ string) (module.Gauge, error)     { return b.metric(name), nil }
func (b *bare) ReportHealth(err error)                         { b.health.Store(&err) }
func (b *bare) Nodes() []string                                { return []string{"a", "b"} }
func (b *bare) Changed(replication.LogID)                      {}
func (b *bare) ClusterID() string                              { return *b.id.Load() }
func (b *bare) Level() uint32                                  { return 0 }
func (b *bare) Version() string                                { return "v-" + b.name }

func (b *bare) Placement(replication.LogID) (replication.Placement, bool) {
	return replication.Placement{}, false
}

func (b *bare) Address(name string) (replication.Node, bool) {
	port, known := b.ports.Load(name)
	if !known {
		return replication.Node{}, false
	}
	return replication.Node{Name: name, Host: "localhost", Bind: "127.0.0.1", Ports: map[string]uint16{peerPort: port.(uint16)}}, true
}

func (b *bare) ServePeer(from string, conn net.Conn) {
	_, _ = io.WriteString(conn, from+" reached "+b.name)
	conn.Close()
}

func (b *bare) degradedBy(cause string) bool {
	problem := b.health.Load()
	return problem != nil && *problem != nil && strings.Contains((*problem).Error(), cause)
}

// startBare tries another port if someone has taken the one that was free.
func startBare(t *testing.T, factory module.Factory, settings Config, name, dir string, ports *sync.Map) (*bare, error) {
	b := &bare{name: name, ports: ports}
	b.id.Store(new(""))
	settings.Secret = "0123456789abcdef"
	var err error
	if b.instance, err = factory.New(b, &settings); err != nil {
		return nil, err
	}
	b.Cluster = b.instance.(replication.Cluster)
	replicator := b.Join(name, b)
	if err := replicator.Open(dir); err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		closed := make(chan struct{})
		replicator.Close(func() { close(closed) })
		<-closed
		if err := errors.Join(b.instance.Stop(t.Context()), b.instance.Stop(t.Context())); err != nil {
			t.Error(err)
		}
	})
	for {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		ports.Store(name, uint16(free.Addr().(*net.TCPAddr).Port))
		free.Close()
		if err := b.instance.Start(t.Context()); err == nil || !strings.Contains(err.Error(), "running already") {
			return b, err
		}
	}
}

func started(t *testing.T, factory module.Factory, settings Config, name, dir string, ports *sync.Map) *bare {
	t.Helper()
	b, err := startBare(t, factory, settings, name, dir, ports)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for deadline := time.Now().Add(time.Minute); !done(); <-tick.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestPeersOfTwoReleasesMeet(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	keys := authority.Issue(t, "node")
	for name, secured := range map[string]*TLS{"plain": nil, "own keys": {}, "files": {keys.CertFile, keys.KeyFile, authority.File}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ports, next := new(sync.Map), replication.Levels{Min: 1, Max: 2}
			a := started(t, Factory(), Config{TLS: secured}, "a", t.TempDir(), ports)
			b := started(t, future.Factory(Factory(), next), Config{TLS: secured}, "b", t.TempDir(), ports)
			want := []replication.Peer{{Name: "b", Up: true, Starting: true, Version: "v-b", Levels: next}}
			eventually(t, "the peer, and its metrics", func() bool {
				return slices.Equal(a.Peers(), want) && a.metric("peers_up").Load() == 1 && a.metric("sent_bytes_total").Load() > 0
			})
			b.Serving()
			eventually(t, "the peer to serve", func() bool { return !a.Peers()[0].Starting })
			conn, err := a.Dial(t.Context(), "b")
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			if said, _ := io.ReadAll(conn); string(said) != "a reached b" {
				t.Errorf("the stream said %q", said)
			}
		})
	}
}

func TestAnotherClustersDirectoryIsRefusedBeforeItsCatalogIsRead(t *testing.T) {
	t.Parallel()
	stray := t.TempDir()
	t.Run("in its own cluster", func(t *testing.T) {
		started(t, Factory(), Config{}, "b", stray, new(sync.Map)).id.Store(new("Y"))
	})
	ports := new(sync.Map)
	_, err := startBare(t, Factory(), Config{}, "a", stray, ports)
	wantFailure(t, err, `belongs to node "b"`)

	a := started(t, Factory(), Config{}, "a", t.TempDir(), ports)
	a.id.Store(new("X"))
	b := started(t, Factory(), Config{}, "b", stray, ports)
	eventually(t, "the cause at both ends", func() bool {
		return a.degradedBy("cluster Y") && b.degradedBy("cluster X") && strings.Contains(a.Peers()[0].Problem, "cluster Y")
	})
	if a.Peers()[0].Up || b.Peers()[0].Up {
		t.Error("the two heard each other")
	}
}

func TestAMissingTLSFileIsNamedByItsSetting(t *testing.T) {
	keys := tlstest.NewAuthority(t).Issue(t, "node")
	_, err := startBare(t, Factory(), Config{TLS: &TLS{keys.CertFile, keys.KeyFile, "missing.pem"}}, "a", t.TempDir(), new(sync.Map))
	wantFailure(t, err, "tls.ca_file: open missing.pem")
}
