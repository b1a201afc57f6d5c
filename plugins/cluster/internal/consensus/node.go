// Package consensus runs one etcd raft group for each log of a kernel, with the
// segment log as the raft log.
//
// A group's state belongs to its log's shard, and every event enters there. The
// Node owns the list of groups and what is known of peers, under one mutex that
// it never holds while it enters a shard. Like the kernel, the package starts no
// goroutine and never waits, so a simulator can run it.
//
// Nothing leaves a replica before its term and vote are durable, and no
// acknowledgement before the records are as durable as they ask to be.
package consensus

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/internal/clock"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/vfs"
)

const (
	tickInterval = 100 * time.Millisecond
	// electionTicks of silence mean that a leader, or a node, is gone.
	electionTicks = 10
	// sweepTicks pass between notes of how far each busy log has come.
	sweepTicks = 10
	// maxQueuedBytes bounds the messages that wait for busy shards.
	maxQueuedBytes = 128 << 20
)

// Network carries messages to other nodes. It may lose them.
type Network interface {
	// Send queues the concatenation of parts, which never change, and does not
	// block. It is false if the message was dropped.
	Send(to string, parts ...[]byte) bool
}

// Config is what a Node is made from.
type Config struct {
	Self     string
	FS       vfs.FS
	Clock    clock.Clock
	Executor executor.Executor
	Network  Network
	Topology replication.Topology
	Logger   hclog.Logger
	// BootID changes when the machine starts. If empty, every start may follow a power cut.
	BootID string
}

// Node is a [replication.Replicator], and is safe for concurrent use.
type Node struct {
	config Config
	votes  votes
	// life tells this run from the node's others.
	life              uint64
	starting, leaving atomic.Bool
	// catalogCurrent says that the catalog has caught up since this start.
	catalogCurrent atomic.Bool
	// cachedBytes counts the entries that leaders hold for followers, and imports
	// the state transfers on their way here.
	cachedBytes, queuedBytes, imports atomic.Int64
	counts                            counts

	mu     sync.Mutex
	groups map[replication.LogID]*group
	peers  map[string]*peer
	// awake groups get the next tick, and busy ones the next sweep.
	awake, busy []*group
	timers      [2]clock.Timer
	closed      bool
}

// New returns a Node that does nothing until the kernel opens it.
func New(config Config) *Node {
	return &Node{config: config, life: newNonce(), groups: map[replication.LogID]*group{}, peers: map[string]*peer{}}
}

func newNonce() uint64 {
	var b [8]byte
	rand.Read(b[:])
	return binary.LittleEndian.Uint64(b[:])
}

// Open implements [replication.Replicator].
func (n *Node) Open(dir string) error {
	if err := n.votes.load(&n.config, filepath.Join(dir, "votes")); err != nil {
		return err
	}
	// Ticks may be stuck in a shard's disk, which must not silence the pings.
	n.everyTick(&n.timers[0], n.tendPeers)
	ticks := 0
	n.everyTick(&n.timers[1], func() {
		ticks++
		n.tendGroups(ticks%sweepTicks == 0)
	})
	return nil
}

func (n *Node) everyTick(timer *clock.Timer, work func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.closed {
		*timer = n.config.Clock.AfterFunc(tickInterval, func() {
			work()
			n.everyTick(timer, work)
		})
	}
}

// tendGroups empties the lists. A group that needs more enters itself again.
func (n *Node) tendGroups(sweep bool) {
	var awake, busy []*group
	n.mu.Lock()
	if awake, n.awake = n.awake, nil; sweep {
		busy, n.busy = n.busy, nil
	}
	n.mu.Unlock()
	n.counts.awake.Store(int64(len(awake)))
	for _, g := range awake {
		g.run(g.tick)
	}
	for _, g := range busy {
		g.log.Do(g.sweep)
	}
	n.votes.flush()
}

func (n *Node) enlist(list *[]*group, g *group) {
	n.mu.Lock()
	defer n.mu.Unlock()
	*list = append(*list, g)
}

// Close implements [replication.Replicator].
func (n *Node) Close(done func()) {
	n.mu.Lock()
	n.closed = true
	for _, timer := range n.timers {
		timer.Stop()
	}
	n.mu.Unlock()
	n.votes.close(done)
}

// HasPeers implements [replication.Replicator].
func (n *Node) HasPeers(id replication.LogID) bool {
	placement, _ := n.config.Topology.Placement(id)
	return slices.ContainsFunc(slices.Concat(placement.Replicas, placement.Leaving), func(name string) bool { return name != n.config.Self })
}

// Attach implements [replication.Replicator].
func (n *Node) Attach(id replication.LogID, log replication.Log) replication.Group {
	g := &group{node: n, id: id, log: log}
	log.Do(g.start) // once the kernel has the group
	n.mu.Lock()
	defer n.mu.Unlock()
	n.groups[id] = g
	return g
}

// Removed implements [replication.Replicator].
func (n *Node) Removed(id replication.LogID) { n.votes.remove(id) }

func (n *Node) group(id replication.LogID) *group {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.groups[id]
}

// lacks says that the node runs on without a log.
func (n *Node) lacks(id replication.LogID) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return !n.closed && n.groups[id] == nil
}

// allGroups gives them an order, so that no outcome depends on a map's.
func (n *Node) allGroups() []*group {
	n.mu.Lock()
	groups := slices.Collect(maps.Values(n.groups))
	n.mu.Unlock()
	slices.SortFunc(groups, func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.id.Incarnation, b.id.Incarnation), cmp.Compare(a.id.Partition, b.id.Partition),
			cmp.Compare(a.id.Stream, b.id.Stream), cmp.Compare(a.id.Topic, b.id.Topic))
	})
	return groups
}

// Receive takes a message from an authenticated node, and keeps its bytes.
func (n *Node) Receive(from string, encoded []byte) {
	id, received, err := decode(encoded)
	if err != nil || from == n.config.Self {
		n.counts.refused.Add(1)
		n.config.Logger.Debug("refused a message", "from", from, "error", err)
		return
	}
	beat, _ := received.(*ping)
	if n.heard(from, beat); beat != nil {
		return
	}
	g, size := n.group(id), int64(len(encoded))
	if g == nil || n.queuedBytes.Load() > maxQueuedBytes && size > maxAppendBytes/16 {
		return
	}
	g.queue(size)
	g.run(func() {
		g.queue(-size)
		g.receive(from, received)
	})
}

func (n *Node) send(to string, id replication.LogID, m message) bool {
	return n.config.Network.Send(to, encode(id, m)...)
}

// Replaced has the leaders look at their placements again.
func (n *Node) Replaced() {
	for _, g := range n.allGroups() {
		if status := g.status.Load(); status != nil && status.Leader == n.config.Self {
			g.run(g.checkPlacement)
		}
	}
}

// HandOver gives up the leadership of every log, and takes on no more. It calls
// done once none is left that another node could take.
func (n *Node) HandOver(done func()) {
	n.leaving.Store(true)
	n.ping()
	groups := n.allGroups()
	var left atomic.Int64
	left.Store(int64(len(groups)) + 1)
	letGo := func() {
		if left.Add(-1) == 0 {
			done()
		}
	}
	for _, g := range groups {
		g.leave(sync.OnceFunc(letGo))
	}
	letGo()
}
