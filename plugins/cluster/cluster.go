// Package cluster is the module that replicates a broker's logs with raft.
//
// This package has its settings, its lifecycle and the node's identity. Beneath
// it, mesh has the connections between nodes, and consensus, which knows no
// sockets, has the raft groups.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/internal/clock"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/plugins/cluster/internal/consensus"
	"github.com/galgo-mq/galgo/plugins/cluster/internal/mesh"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

// levels are those that this release can run at. A release that adds a kind of
// record or message raises Max, and uses it only once the catalog is at that level.
var levels = replication.Levels{Min: 1, Max: 1}

// upkeepInterval is how often identity, health and metrics are brought up to date.
const upkeepInterval = 250 * time.Millisecond

// Factory returns the module of `cluster "raft"` blocks.
func Factory() module.Factory {
	return module.NewCluster("raft", "Replicates the catalog and every partition across the nodes of a roster.",
		func() *Config { return new(Config) }, newCluster)
}

type cluster struct {
	host     module.Host
	settings *Config
	levels   replication.Levels
	metrics  metrics
	identity identity

	// Join sets these.
	self   string
	broker replication.Broker
	mesh   *mesh.Mesh
	node   *consensus.Node

	keys        *listen.Keys
	keysProblem atomic.Pointer[error]
	stop        context.CancelFunc
	running     sync.WaitGroup
}

var _ replication.Cluster = (*cluster)(nil)

func newCluster(host module.Host, settings *Config) (module.Module, error) {
	metrics, err := newMetrics(host.Metrics())
	if err != nil {
		return nil, err
	}
	return &cluster{host: host, settings: settings, levels: levels, metrics: metrics, identity: identity{fs: vfs.OS{}}}, nil
}

func (c *cluster) Roster() []replication.Node { return c.settings.roster() }
func (c *cluster) Levels() replication.Levels { return c.levels }

// ClaimLevels is for tests of upgrades, before Join.
func (c *cluster) ClaimLevels(levels replication.Levels) { c.levels = levels }

func (c *cluster) Join(self string, broker replication.Broker) replication.Replicator {
	c.self, c.broker = self, broker
	c.mesh = mesh.New(mesh.Config{
		Self: self, Version: broker.Version(), Levels: c.levels, Secret: []byte(c.settings.Secret),
		MaxMessage: consensus.MaxMessage, Logger: c.host.Logger(), CountSocket: c.host.CountSocket,
	}, meshNode{c})
	c.node = consensus.New(consensus.Config{
		Self: self, FS: c.identity.fs, Clock: clock.System{}, Executor: new(executor.Pool),
		Network: c.mesh, Topology: broker, Logger: c.host.Logger(), BootID: bootID(),
	})
	c.node.SetStarting(true)
	return replicator{c.node, c}
}

// replicator lets consensus at a directory only if it is this node's.
type replicator struct {
	replication.Replicator
	cluster *cluster
}

func (r replicator) Open(dir string) error {
	if err := r.cluster.identity.open(dir, r.cluster.self); err != nil {
		return err
	}
	return r.Replicator.Open(dir)
}

func (r replicator) Close(done func()) {
	// If this fails, the next start does it, from the catalog.
	_ = r.cluster.identity.remember(r.cluster.broker.ClusterID())
	r.cluster.identity.close()
	r.Replicator.Close(done)
}

func (c *cluster) Start(ctx context.Context) error {
	if c.mesh == nil {
		return errors.New("the module was started before it joined")
	}
	self, known := c.broker.Address(c.self)
	if !known {
		return fmt.Errorf("the roster has no node %q", c.self)
	}
	if err := c.identity.remember(c.broker.ClusterID()); err != nil {
		return err
	}
	secured, err := c.secure()
	if err != nil {
		return err
	}
	listener, err := listenForPeers(ctx, self)
	if err != nil {
		return err
	}
	if secured == nil && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		c.host.Logger().Warn("peers talk beyond loopback without encryption: their traffic can be read and altered on the network; add `tls {}` to the `cluster` block")
	}
	c.mesh.Start(listener, secured)
	ctx, c.stop = context.WithCancel(context.Background())
	c.running.Go(func() { c.keepUp(ctx) })
	return nil
}

func (c *cluster) Stop(context.Context) error {
	if c.stop != nil {
		c.stop()
		c.running.Wait()
		c.mesh.Close()
	}
	if c.keys != nil {
		c.keys.Close()
	}
	return nil
}

func (c *cluster) keepUp(ctx context.Context) {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		problems := []error{c.identity.remember(c.broker.ClusterID())}
		if problem := c.keysProblem.Load(); problem != nil {
			problems = append(problems, *problem)
		}
		for _, name := range c.broker.Nodes() {
			if peer := c.mesh.Peer(name); peer.Refused {
				problems = append(problems, fmt.Errorf("node %q: %s", name, peer.Problem))
			}
		}
		c.host.ReportHealth(errors.Join(problems...))
		c.metrics.update(sample{c.node.Counters(), c.mesh, c.Peers()})
	}
}

func (c *cluster) Status(id replication.LogID) (replication.LogStatus, bool) {
	return c.node.Status(id)
}

func (c *cluster) Replaced() { c.node.Replaced() }
func (c *cluster) Serving()  { c.node.SetStarting(false) }

func (c *cluster) Peers() []replication.Peer {
	var peers []replication.Peer
	for _, name := range c.broker.Nodes() {
		if name != c.self {
			up, leaving := c.node.Peer(name)
			link := c.mesh.Peer(name)
			peers = append(peers, replication.Peer{
				Name: name, Up: up, Starting: c.node.Starting(name), Leaving: leaving, Version: link.Version, Levels: link.Levels, Problem: link.Problem,
			})
		}
	}
	return peers
}

func (c *cluster) HandOver(ctx context.Context) {
	if c.stop == nil {
		return // With no connections, there is nobody to hand over to.
	}
	done := make(chan struct{})
	c.node.HandOver(func() { close(done) })
	select {
	case <-done:
	case <-ctx.Done():
	}
}

func (c *cluster) Dial(ctx context.Context, node string) (net.Conn, error) {
	return c.mesh.Dial(ctx, node)
}

// meshNode is the cluster as its mesh sees it.
type meshNode struct{ c *cluster }

func (n meshNode) Nodes() []string                     { return n.c.broker.Nodes() }
func (n meshNode) Level() uint32                       { return n.c.broker.Level() }
func (n meshNode) Receive(from string, message []byte) { n.c.node.Receive(from, message) }
func (n meshNode) Disconnected(from string)            { n.c.node.Disconnected(from) }
func (n meshNode) Serve(from string, conn net.Conn)    { n.c.broker.ServePeer(from, conn) }

func (n meshNode) Address(name string) (string, bool) {
	node, known := n.c.broker.Address(name)
	if !known {
		return "", false
	}
	return peerAddress(node.Host, node), true
}

// ClusterID does not wait for the upkeep to notice that the catalog has one.
func (n meshNode) ClusterID() string {
	if n.c.identity.clusterID() == "" {
		n.c.identity.admit(n.c.broker.ClusterID())
	}
	return n.c.identity.clusterID()
}

func (n meshNode) Admit(clusterID string) bool {
	return clusterID == n.ClusterID() || n.c.identity.admit(clusterID)
}
