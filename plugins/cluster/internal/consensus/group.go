package consensus

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/internal/replication"
)

// The bounds of what a leader sends one follower.
const (
	maxAppendBytes   = 1 << 20
	maxInflight      = 256
	maxInflightBytes = 8 << 20
)

// position is a record of a log.
type position struct{ term, index uint64 }

// before is raft's order of logs, by their last records.
func (p position) before(other position) bool {
	return p.term < other.term || p.term == other.term && p.index < other.index
}

// group is this node's replica of one log.
type group struct {
	node   *Node
	id     replication.LogID
	log    replication.Log
	status atomic.Pointer[replication.LogStatus]

	// mu guards what is left with the group from outside its shard, and must be
	// settled when it closes.
	mu          sync.Mutex
	closed      bool
	queuedBytes int64
	onClose     []func()

	// The rest belongs to the shard.
	raft *raft.RawNode
	// last is where raft's log ends. The kernel's also has the proposals.
	last      uint64
	proposals []*bufpool.Buffer
	// flushing says that a run is queued, and noop is a new leader's first entry
	// while the kernel makes its record.
	flushing bool
	noop     *pb.Entry
	members  membership
	// membersBody is the record that members came from, if it did.
	membersBody []byte
	names       []named
	state       raft.StateType
	leader      string

	durability
	election
	// lead is nil unless this replica leads, and doubt unless it is suspect.
	lead  *leadership
	doubt *doubt
	// pleas and exports have an element for each peer at most.
	pleas              []*pleader
	exports            []*export
	importing, mending *pull

	// letGo is set while a stopping node waits for another replica to lead.
	letGo func()

	// currentAt, unless 0, was all that a leader had committed, since this start.
	currentAt                 uint64
	awake, enlisted, caughtUp bool
	// trouble is the latest failure to take a leader's records.
	trouble string
}

func (g *group) self() string    { return g.node.config.Self }
func (g *group) isCatalog() bool { return g.id == replication.LogID{} }
func (g *group) now() time.Time  { return g.node.config.Clock.Now() }

func (g *group) logger() hclog.Logger {
	if g.isCatalog() {
		return g.node.config.Logger.With("log", "catalog")
	}
	return g.node.config.Logger.With("log", fmt.Sprintf("s%d-t%d-p%d-i%d", g.id.Stream, g.id.Topic, g.id.Partition, g.id.Incarnation))
}

func (g *group) placement() replication.Placement {
	placement, _ := g.node.config.Topology.Placement(g.id)
	return placement
}

func (g *group) positionAt(index uint64) position {
	term, _ := g.log.Term(index)
	return position{term, index}
}

func (g *group) end() position     { return g.positionAt(g.last) }
func (g *group) applied() position { return g.positionAt(g.log.Bounds().Applied) }

// run is the way of every event into the group.
func (g *group) run(event func()) {
	g.log.Do(func() {
		// The kernel has appended these, so raft must have them before it may step down.
		if len(g.proposals) > 0 {
			g.advance()
		}
		if !g.closed && g.raft != nil {
			event()
			g.advance()
		}
	})
}

// flushSoon queues an empty event. Whatever else waits for the shard comes
// first, so proposals are sent together.
func (g *group) flushSoon() {
	if !g.flushing {
		g.flushing = true
		g.run(func() { g.flushing = false })
	}
}

func (g *group) start() {
	placement, live := g.node.config.Topology.Placement(g.id)
	if !live {
		return // the reconciler's next pass closes it
	}
	intact := g.recall(placement)
	// A leader proposes a membership only once it has applied the one before, so
	// raft never works with one that is two changes old.
	if _, pending := g.log.Membership(); len(pending) > 1 {
		g.log.Commit(pending[len(pending)-2])
	}
	if g.closed {
		return
	}
	g.members = membership{voters: placement.Replicas}
	if placement.Founders != nil {
		g.members.voters = placement.Founders
	}
	g.members, _ = g.appliedMembership()
	if g.record.term > 0 || !intact {
		g.promise() // it may have made one before it closed
	}
	if g.restartRaft(); !intact {
		g.suspect()
	}
	g.eager = true
	g.wake()
	g.greet(g.holders()...)
	g.campaignIfFirst()
	g.advance()
	g.publish()
}

// restartRaft makes raft start again from what the log and the record hold.
func (g *group) restartRaft() {
	g.stepDown()
	bounds := g.log.Bounds()
	g.last, g.proposals, g.state, g.leader = bounds.Last, nil, raft.StateFollower, ""
	var err error
	g.raft, err = raft.NewRawNode(&raft.Config{
		ID: g.idOf(g.self()), Storage: storage{g}, Applied: bounds.Applied, Logger: raftLogger{g},
		ElectionTick: electionTicks, HeartbeatTick: 1, PreVote: true, CheckQuorum: true,
		AsyncStorageWrites: true, DisableProposalForwarding: true,
		MaxSizePerMsg: maxAppendBytes, MaxInflightMsgs: maxInflight, MaxInflightBytes: maxInflightBytes,
		MaxCommittedSizePerReady: toApply,
	})
	if err != nil {
		panic(err) // it refuses only a bad Config
	}
}

// Proposed implements [replication.Group].
func (g *group) Proposed(entry replication.Entry, memory *bufpool.Buffer) {
	g.noteAppended(entry.Index, entry.MustSync)
	if g.noop != nil {
		g.noop.Data = entry.Data
		return
	}
	g.proposals = append(g.proposals, memory)
	g.flushSoon()
}

// Synced implements [replication.Group].
func (g *group) Synced() { g.flushSoon() }

// Detached implements [replication.Group].
func (g *group) Detached(synced bool) {
	g.mu.Lock()
	g.closed = true
	g.node.queuedBytes.Add(-g.queuedBytes)
	onClose := g.onClose
	g.mu.Unlock()
	for _, f := range onClose {
		f()
	}

	if g.raft != nil {
		if g.lead != nil {
			g.resign(g.members.all(), resignations)
		}
		g.stepDown()
		g.endImport()
		g.settleRecord(synced)
	}
	n := g.node
	n.mu.Lock()
	delete(n.groups, g.id)
	n.mu.Unlock()
	n.config.Topology.Changed(g.id)
}

// queue counts the bytes of messages that wait for the shard.
func (g *group) queue(bytes int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.queuedBytes += bytes
		g.node.queuedBytes.Add(bytes)
	}
}

// wake has the group ticked until it rests.
func (g *group) wake() {
	if g.lead != nil {
		g.lead.quiet = 0
	}
	g.awake = true
	g.enlist()
}

func (g *group) enlist() {
	if !g.enlisted {
		g.enlisted = true
		g.node.enlist(&g.node.awake, g)
	}
}

func (g *group) tick() {
	g.enlisted = false
	g.pleas = slices.DeleteFunc(g.pleas, func(p *pleader) bool {
		p.age++
		return p.age > 3*maxPleaTicks
	})
	pulling := g.tendPulls()
	switch {
	case !g.awake:
	case g.lead != nil:
		g.tickLeader()
	default:
		g.tickFollower()
	}
	if g.advance(); !g.closed {
		g.publish()
	}
	if g.awake || pulling || len(g.pleas) > 0 {
		g.enlist()
	}
}

func (g *group) receive(from string, received message) {
	switch m := received.(type) {
	case *raftMessage:
		g.step(from, m)
	case *hello:
		g.greeted(from)
	case *rest:
		g.restWith(from, m.end)
	case *plea:
		g.pleaded(from, m)
	case *report:
		g.reported(from, m)
	case *admit:
		g.admitted(from, m)
	case *want:
		g.supply(from, m)
	case *supply:
		g.supplied(from, m)
	}
}

func (g *group) send(to string, m message) bool { return g.node.send(to, g.id, m) }
