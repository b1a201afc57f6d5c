// Package cluster is the broker's side of a cluster. It shows the catalog to
// the cluster module, finds the leaders of logs, and brings requests to them.
//
// What lasts is in the catalog. Any goroutine may use a [Node], whose hints of
// leaders have a lock of their own. One goroutine uses a [Tender].
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/relay"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/replication"
)

// The methods that nodes call on each other. The numbers are part of their protocol.
const (
	methodCommit relay.Method = iota + 1
	methodPosition
	methodFence
	methodWrite
	methodPlan
	methodSurvey
	methodStanding
	// Other packages handle the rest.
	MethodRequest
	MethodHeard
	MethodSettle
	MethodBackup
)

// Node is this broker as a member of its cluster. It is safe for concurrent use.
type Node struct {
	Name       string
	Catalog    *catalog.Catalog
	Replicator replication.Replicator
	// Server takes its handlers before the module starts.
	Server relay.Server
	// FindTime returns the first offset of a plan that is not older than a time. It is set then too.
	FindTime func(ctx context.Context, plan *core.Plan, notBefore uint64) (uint64, error)

	module  replication.Cluster
	listed  []replication.Node
	version string
	logger  hclog.Logger
	client  *relay.Client
	kernel  *core.Kernel
	// problems lists what on this node needs an operator.
	problems func() []string

	hints     hints
	members   atomic.Pointer[members]
	forwarded atomic.Uint64
	// current says that the catalog has caught up since the start, and warm that
	// the replicas have.
	current, warm, stopping atomic.Bool
	retired                 atomic.Pointer[error]

	mu      sync.Mutex
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// Join does no I/O. name may be empty if the roster has one node.
func Join(module replication.Cluster, name, version string, logger hclog.Logger) (*Node, error) {
	n := &Node{Name: name, module: module, listed: module.Roster(), version: version, logger: logger}
	switch names := n.listedNames(); {
	case name == "" && len(names) == 1:
		n.Name = names[0]
	case name == "":
		return nil, fmt.Errorf("the cluster has the nodes %s: say which this is with --node or GALGO_NODE", strings.Join(names, ", "))
	case !slices.Contains(names, name):
		return nil, fmt.Errorf("--node %q is not in the cluster's roster, which has %s", name, strings.Join(names, ", "))
	}
	n.life, n.end = context.WithCancel(context.Background())
	n.Catalog, n.client = catalog.NewReplica(n.Name), relay.NewClient(module.Dial)
	n.addHandlers()
	n.Replicator = module.Join(n.Name, (*broker)(n))
	return n, nil
}

func (n *Node) listedNames() (names []string) {
	for _, node := range n.listed {
		names = append(names, node.Name)
	}
	return names
}

// Open comes once the kernel is, and before the module starts.
func (n *Node) Open(kernel *core.Kernel, problems func() []string) {
	n.kernel, n.problems = kernel, problems
	n.running.Go(n.followPlacements)
	n.running.Go(n.followPeers)
}

// Serving comes once the transports listen.
func (n *Node) Serving() { n.module.Serving() }

// Down names the other nodes that are down or stopping.
func (n *Node) Down() (names []string) {
	for _, peer := range n.module.Peers() {
		if !peer.Up || peer.Leaving {
			names = append(names, peer.Name)
		}
	}
	return names
}

// HandOver passes the leadership of every log to other nodes.
func (n *Node) HandOver(ctx context.Context) {
	n.stopping.Store(true)
	n.module.HandOver(ctx)
}

// Close answers the calls under way. It comes before the kernel's.
func (n *Node) Close() {
	n.mu.Lock()
	n.end()
	n.mu.Unlock()
	n.client.Close()
	n.running.Wait()
}

// Size returns how many nodes new partitions can be placed on.
func (n *Node) Size() int { return max(len(n.Catalog.View().Roster.Names(catalog.Active)), 1) }

// Address returns how to reach a node: by the configuration, or else by the catalog.
func (n *Node) Address(name string) (replication.Node, bool) {
	if i := slices.IndexFunc(n.listed, func(node replication.Node) bool { return node.Name == name }); i >= 0 {
		return n.listed[i], true
	}
	if node := n.Catalog.View().Roster.Node(name); node != nil {
		return replication.Node{Name: name, Host: node.Host, Bind: node.Host, Advertise: cmp.Or(node.Advertise, node.Host), Ports: node.Ports}, true
	}
	return replication.Node{}, false
}

// Abandoned is [core.Config.Abandoned]. However stale the catalog is, an
// incarnation that it covers and does not have was deleted for good. One that is
// placed elsewhere may have come back, so that takes a catalog that has caught up.
func (n *Node) Abandoned(key core.Key) bool {
	current, view := n.current.Load(), n.Catalog.View()
	if placement := view.PlacementOf(key); placement != nil {
		return current && !placement.Holds(n.Name)
	}
	return key.Incarnation <= view.LastIncarnation
}

// members is what follows from one roster.
type members struct {
	of      *catalog.Roster
	known   []string
	catalog replication.Placement
}

func (n *Node) currentMembers() *members {
	roster := n.Catalog.View().Roster
	if m := n.members.Load(); m != nil && m.of == roster {
		return m
	}
	m := &members{of: roster, catalog: replication.Placement{Replicas: n.listedNames()}}
	if roster != nil {
		m.catalog = replication.Placement{Replicas: roster.Names(catalog.Joining, catalog.Active, catalog.Draining), Leaving: roster.Names(catalog.Departing)}
	}
	m.known = slices.Compact(slices.Sorted(slices.Values(slices.Concat(n.listedNames(), m.catalog.Replicas, m.catalog.Leaving))))
	n.members.Store(m)
	return m
}

// broker is a Node as its module sees it.
type broker Node

func (b *broker) Nodes() []string   { return (*Node)(b).currentMembers().known }
func (b *broker) ClusterID() string { return b.Catalog.View().ClusterID }
func (b *broker) Version() string   { return b.version }

// Changed has nothing to do: a leader is looked up when a request needs it.
func (b *broker) Changed(replication.LogID) {}

func (b *broker) Address(name string) (replication.Node, bool) { return (*Node)(b).Address(name) }

func (b *broker) Level() uint32 {
	if roster := b.Catalog.View().Roster; roster != nil {
		return roster.Level
	}
	return 0
}

func (b *broker) Placement(id replication.LogID) (replication.Placement, bool) {
	if id == (replication.LogID{}) {
		return (*Node)(b).currentMembers().catalog, true
	}
	if placement := b.Catalog.View().PlacementOf(id); placement != nil {
		return replication.Placement(*placement), true
	}
	return replication.Placement{}, false
}

func (b *broker) ServePeer(from string, conn net.Conn) {
	b.mu.Lock()
	if b.life.Err() != nil {
		b.mu.Unlock()
		conn.Close()
		return
	}
	b.running.Add(1)
	b.mu.Unlock()
	defer b.running.Done()
	b.Server.Serve(b.life, from, conn)
}
