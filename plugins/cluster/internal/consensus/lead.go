package consensus

import (
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

const (
	// quietTicks with nothing to do put a group to rest.
	quietTicks = 3
	// steadyTicks pass before a node that has come back is given leaders.
	steadyTicks = 30
	// snapshotTicks pass before a follower that needs a state transfer is probed again.
	snapshotTicks = 20
)

// leadership is what a replica has only while it leads.
type leadership struct {
	// first is its first record. It serves once that is applied.
	first uint64
	ticks int
	quiet int
	// paces holds what was applied at the last two ticks, the older first.
	paces  [2]uint64
	wanted []string

	recent   window
	windows  []*window
	fetching bool
	// pastGaps, unless 0, is the first record that can be sent.
	pastGaps uint64

	reads
	handOver
}

// takeLead gives raft's empty first entry the kernel's record.
func (g *group) takeLead(noop *pb.Entry) {
	g.lead, g.noop = &leadership{first: noop.GetIndex(), paces: [2]uint64{noop.GetIndex(), noop.GetIndex()}}, noop
	g.node.counts.elections.Add(1)
	g.node.counts.led.Add(1)
	g.endImport()
	g.log.Lead(g.record.term)
	g.noop, g.currentAt = nil, noop.GetIndex()
	g.wake()
}

func (g *group) stepDown() {
	if g.lead == nil {
		return
	}
	g.dropCache()
	g.lead, g.silence = nil, 0
	g.node.counts.led.Add(-1)
	for _, p := range g.pleas {
		p.barrier = 0
	}
	if !g.closed {
		g.log.Follow()
		g.wake()
	}
}

func (g *group) isServing() bool { return g.lead != nil && g.log.Bounds().Applied >= g.lead.first }

func (g *group) beat() {
	g.stepLocal(&pb.Message{Type: pb.MsgBeat.Enum(), From: new(raft.LocalAppendThread)})
}

func (g *group) progressOf(name string) (found tracker.Progress) {
	wanted := g.idOf(name)
	g.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id == wanted {
			found = p
		}
	})
	return found
}

// keepsPace says whether a replica is up, and has what was committed a moment ago.
func (g *group) keepsPace(name string) bool {
	return name == g.self() || g.node.peer(name).up && g.pleaOf(name) == nil && g.progressOf(name).Match >= g.lead.paces[0]
}

func (g *group) countKeepingPace(names []string) (n int) {
	for _, name := range names {
		if g.keepsPace(name) {
			n++
		}
	}
	return n
}

func (g *group) tickLeader() {
	lead := g.lead
	lead.ticks++
	lead.wanted = g.placement().Replicas
	g.ageWindows()
	if lead.ticks%snapshotTicks == 0 {
		for _, name := range g.members.all() {
			g.raft.ReportSnapshot(g.idOf(name), raft.SnapshotFinish)
		}
	}
	g.tickHandOver()
	if g.isServing() {
		if g.chooseHeir(); lead.heir == "" && g.trustsPlacement() {
			g.steer(lead.wanted)
		}
		lead.paces = [2]uint64{lead.paces[1], g.log.Bounds().Applied}
	}
	if g.closed {
		return
	}
	if lead.quiet++; !g.isIdle() {
		lead.quiet = 0
	}
	if lead.quiet < quietTicks {
		g.raft.Tick()
		return
	}
	g.awake = false
	g.dropCache()
	for _, name := range g.members.all() {
		if name != g.self() {
			g.send(name, &rest{g.end()})
		}
	}
}

// isIdle says whether the leader has nothing to do until a request comes, or a node comes or goes.
func (g *group) isIdle() bool {
	lead, bounds := g.lead, g.log.Bounds()
	if bounds.Applied < bounds.Last || lead.confirming || lead.heir != "" || len(g.pleas) > 0 || !g.hasQuorum(g.members) || !g.isSaved(g.votedAt) {
		return false
	}
	if slices.ContainsFunc(g.members.all(), func(name string) bool {
		return name != g.self() && g.node.peer(name).up && g.progressOf(name).Match < bounds.Last
	}) {
		return false
	}
	_, mayChange := g.nextMembership(lead.wanted)
	return len(lead.wanted) == 0 || !mayChange && g.preferred() == ""
}
