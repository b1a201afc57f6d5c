// Package clustertest runs the nodes of a cluster in a test's own process, on
// loopback, with the TCP transport and the builtin auth module.
package clustertest

import (
	"context"
	"maps"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/plugins/cluster"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The root user's credentials.
const (
	Username = "galgo"
	Password = "test-password"
)

// patience bounds every wait, so that a failure says what was awaited.
const patience = time.Minute

// Cluster is stopped when its test ends. Its fields count from a node's next start.
type Cluster struct {
	// Dir has a data directory for each node.
	Dir string
	// Roster has ports for "peer", "tcp" and "http".
	Roster map[string]cluster.Node
	// Factories begin with the cluster module's.
	Factories []module.Factory
	// Configure, unless nil, has the last word on a node's configuration.
	Configure func(*config.Config)
	// Cuttable leads the traffic between nodes through proxies, which Cut needs.
	Cuttable bool

	t       testing.TB
	network *network
	mu      sync.Mutex
	running map[string]*node
}

type node struct {
	*broker.Broker
	module *abrupt
}

// New lists nodes in a roster, and starts none.
func New(t testing.TB, names ...string) *Cluster {
	c := &Cluster{
		Dir: t.TempDir(), Roster: map[string]cluster.Node{}, t: t, network: newNetwork(t), running: map[string]*node{},
		Factories: []module.Factory{cluster.Factory(), auth.Builtin(), tcp.Factory()},
	}
	for _, name := range names {
		c.List(name)
	}
	t.Cleanup(func() { c.Kill(c.Running()...) })
	return c
}

// Start starts a cluster of the named nodes.
func Start(t testing.TB, names ...string) *Cluster {
	t.Helper()
	c := New(t, names...)
	c.Start(names...)
	return c
}

// List adds a node to the roster, and returns its address.
func (c *Cluster) List(name string) *wire.NodeAddress {
	c.Roster[name] = cluster.Node{Host: "127.0.0.1", Ports: map[string]uint16{"peer": freePort(), "tcp": freePort(), "http": freePort()}}
	return &wire.NodeAddress{Name: name, Host: "127.0.0.1", Ports: c.Roster[name].Ports}
}

var portsTaken sync.Map

// freePort stays below the ports that the system gives to connections, as one of
// those could take it while its node is down.
func freePort() uint16 {
	for {
		port := 10000 + rand.IntN(20000)
		if _, taken := portsTaken.LoadOrStore(port, true); taken {
			continue
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			listener.Close()
			return uint16(port)
		}
	}
}

// abrupt is a cluster module that can be made to stop without handing over.
type abrupt struct {
	module.Module
	replication.Cluster
	killed   bool
	network  *network
	cuttable bool
}

func (a *abrupt) Join(self string, broker replication.Broker) replication.Replicator {
	if a.cuttable {
		broker = detoured{broker, self, a.network}
	}
	return a.Cluster.Join(self, broker)
}

func (a *abrupt) Dial(ctx context.Context, node string) (net.Conn, error) {
	conn, err := a.Cluster.Dial(ctx, node)
	if err != nil {
		return nil, err
	}
	return &tapped{Conn: conn, network: a.network, closed: make(chan struct{})}, nil
}

func (a *abrupt) HandOver(ctx context.Context) {
	if a.killed {
		_ = a.Stop(ctx)
	} else {
		a.Cluster.HandOver(ctx)
	}
}

// New returns a node's broker, not yet started. It is stopped when the test ends.
func (c *Cluster) New(name string) (*broker.Broker, error) {
	settings := config.Config{
		DataDir: c.Dir, Node: name, Kernel: config.Kernel{Shards: 2},
		Logger: hclog.New(&hclog.LoggerOptions{Name: name, Output: c.t.Output(), Level: hclog.Info}),
		Modules: []config.Module{
			{Kind: module.KindCluster, Name: "raft", Settings: &cluster.Config{Secret: "the secret of a test", Nodes: maps.Clone(c.Roster)}},
			{Kind: module.KindAuth, Name: "builtin", Settings: &auth.BuiltinConfig{RootPassword: Password}},
			{Kind: module.KindTransport, Name: "tcp"},
		},
	}
	if c.Configure != nil {
		c.Configure(&settings)
	}
	n, raft := &node{module: &abrupt{network: c.network, cuttable: c.Cuttable}}, c.Factories[0]
	wrapped := module.NewCluster(raft.Name(), raft.Summary(), func() *cluster.Config { return raft.Defaults().(*cluster.Config) },
		func(host module.Host, settings *cluster.Config) (_ module.Module, err error) {
			n.module.Module, err = raft.New(host, settings)
			n.module.Cluster, _ = n.module.Module.(replication.Cluster)
			return n.module, err
		})
	var err error
	if n.Broker, err = broker.New(settings, append([]module.Factory{wrapped}, c.Factories[1:]...)...); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running[name] = n
	return n.Broker, nil
}

// Start starts nodes side by side, and returns once they all serve.
func (c *Cluster) Start(names ...string) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	failures := make(chan error, len(names))
	for _, name := range names {
		b, err := c.New(name)
		if err != nil {
			c.t.Fatalf("making node %s: %v", name, err)
		}
		go func() { failures <- b.Start(ctx) }()
	}
	for range names {
		if err := <-failures; err != nil {
			c.t.Fatalf("starting %v: %v", names, err)
		}
	}
}

// Stop stops nodes cleanly, side by side.
func (c *Cluster) Stop(names ...string) { c.stop(names, false) }

// Kill cuts nodes off from their peers with no warning, and stops them. Their files are intact.
func (c *Cluster) Kill(names ...string) { c.stop(names, true) }

func (c *Cluster) stop(names []string, killed bool) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stopping sync.WaitGroup
	c.mu.Lock()
	for _, name := range names {
		n := c.running[name]
		delete(c.running, name)
		n.module.killed = killed
		stopping.Go(func() {
			if err := n.Stop(ctx); err != nil {
				c.t.Errorf("stopping node %s: %v", name, err)
			}
		})
	}
	c.mu.Unlock()
	stopping.Wait()
}

// Running names the nodes that have not been stopped, in order.
func (c *Cluster) Running() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.running))
}

// Broker returns a running node.
func (c *Cluster) Broker(name string) *broker.Broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.running[name].Broker
}

// Addr returns a node's address for one of its ports, such as "tcp".
func (c *Cluster) Addr(name, port string) string {
	return net.JoinHostPort(c.Roster[name].Host, strconv.Itoa(int(c.Roster[name].Ports[port])))
}

// Client returns a client of the root user, with the named nodes as its seeds. It
// is closed when the test ends.
func (c *Cluster) Client(names ...string) *client.Client {
	c.t.Helper()
	var seeds []string
	for _, name := range names {
		seeds = append(seeds, c.Addr(name, "tcp"))
	}
	made, err := client.New(client.Seeds(seeds...), client.Credentials(Username, Password))
	if err != nil {
		c.t.Fatalf("making a client: %v", err)
	}
	c.t.Cleanup(func() { made.Close() })
	return made
}

// Dialer reaches one node, whatever address it is given.
func (c *Cluster) Dialer(name string) peer.Dialer {
	address := c.Addr(name, "tcp")
	return func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
}

// Peer returns a connection to one node that is logged in as root, and neither routes nor retries.
func (c *Cluster) Peer(name string, dialect wire.Dialect) *peer.Peer {
	c.t.Helper()
	p := peer.Dial(c.t, c.Dialer(name), dialect)
	c.Await("a login on "+name, func() bool { return p.TryLogin(Username, Password).Outcome == wire.StatusOK })
	return p
}

// Await fails the test unless a condition comes to hold.
func (c *Cluster) Await(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}
