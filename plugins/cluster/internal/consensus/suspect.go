package consensus

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	pb "go.etcd.io/raft/v3/raftpb"
)

// Raft assumes that a replica forgets neither its votes nor its records. One
// that may have done so is suspect. It is silent, and pleads, until either
//
//   - a leader has committed a record without it, since the plea. No vote or
//     acknowledgement from before can then decide anything. Raft never lowers what
//     it believes a follower has, so a leader that believes anything hands over
//     first; or
//   - there is no healthy majority, and every node that may hold a replica has
//     reported its log. The most complete one that can lead is then the best there
//     is, and a new term begins. A current catalog names those nodes, as the
//     suspect's own list of replicas may be the first that the log ever had.
//
// Either sets a bar. The replica takes part again, but votes only for logs that
// reach the bar, and is no longer suspect once its own does.

const (
	maxPleaTicks = 10
	// strandedTicks without a leader make a replica doubt that anyone reaches its bar.
	strandedTicks = 5 * electionTicks
)

// doubt is the state of a suspect replica.
type doubt struct {
	nonce uint64
	ticks int
	// reports has the latest of each replica.
	reports  map[string]*report
	waitsFor string

	admitted bool
	bar      position
}

// pleader is another replica that is suspect.
type pleader struct {
	name  string
	nonce uint64
	age   int
	// barrier, unless 0, is the record that this leader has proposed for it.
	barrier  uint64
	answered bool
}

func (g *group) isSilent() bool { return g.doubt != nil && !g.doubt.admitted }

func (g *group) mayVoteFor(end position) bool { return g.doubt == nil || !end.before(g.doubt.bar) }

func (g *group) suspect() {
	if !g.record.suspect {
		g.record.suspect = true
		g.votedAt = g.saveRecord()
	}
	g.doubt = &doubt{nonce: newNonce(), reports: map[string]*report{}}
	g.unsent, g.held, g.currentAt, g.caughtUp = nil, nil, 0, false
	g.wake()
	g.plead()
}

func (g *group) tickSuspect() {
	d := g.doubt
	switch d.ticks++; {
	case d.admitted && g.silence > strandedTicks:
		g.restartRaft()
		g.suspect()
	case !d.admitted && (d.ticks < maxPleaTicks/2 || d.ticks%maxPleaTicks == 0):
		g.plead()
	}
}

// plead waits for the record, as the log is about to look as if nothing had happened.
func (g *group) plead() {
	if !g.isSaved(g.votedAt) {
		return
	}
	for _, name := range g.holders(g.witnesses(g.bestReport())...) {
		g.send(name, &plea{g.doubt.nonce})
	}
	g.weighReports()
}

func (g *group) ownReport(nonce uint64) *report {
	return &report{
		nonce: nonce, term: g.record.term, floor: g.record.floor.index, end: g.end(), applied: g.applied(),
		suspect: g.doubt != nil, members: g.members,
	}
}

func (g *group) pleaOf(name string) *pleader {
	if i := slices.IndexFunc(g.pleas, func(p *pleader) bool { return p.name == name }); i >= 0 {
		return g.pleas[i]
	}
	return nil
}

func (g *group) pleaded(name string, m *plea) {
	p := g.pleaOf(name)
	if p == nil {
		p = &pleader{}
		g.pleas = append(g.pleas, p)
	}
	if p.name == "" || p.nonce != m.nonce {
		*p = pleader{name: name, nonce: m.nonce}
		if g.isSilent() && g.isSaved(g.votedAt) {
			g.send(name, &plea{g.doubt.nonce}) // it may have missed ours
		}
	}
	p.age, p.answered = 0, false
	g.send(name, g.ownReport(m.nonce))
	if g.wake(); g.leader == name {
		g.forgetLeader()
	}
}

func (g *group) admitPleaders() {
	for _, p := range g.pleas {
		switch {
		case !g.isServing() || g.lead.heir != "":
			return
		case p.answered || !g.members.has(p.name):
		case g.progressOf(p.name).Match > 0 && g.members.votes(p.name):
			p.answered = true
			g.handOverTo(g.fittest())
		case p.barrier == 0:
			g.proposeBarrier(p)
		case g.log.Bounds().Applied >= p.barrier:
			if !g.members.votes(p.name) {
				// No quorum counts a learner, so raft may simply forget it.
				g.reconfigure(pb.ConfChangeRemoveNode, p.name)
				g.reconfigure(pb.ConfChangeAddLearnerNode, p.name)
			}
			p.answered = true
			g.send(p.name, &admit{p.nonce, position{g.record.term, p.barrier}})
		}
	}
}

func (g *group) proposeBarrier(p *pleader) {
	next := g.log.Bounds().Last + 1
	if g.log.Propose(nil); g.log.Bounds().Last == next {
		p.barrier = next
	} else {
		p.answered = true // until its next plea
	}
}

func (g *group) admitted(leader string, m *admit) {
	if !g.isSilent() || m.nonce != g.doubt.nonce {
		return
	}
	if m.barrier.term >= g.record.term {
		g.vote(m.barrier.term, g.idOf(leader)) // and so for no other
	}
	g.rejoin(m.barrier)
	g.greet(leader)
}

func (g *group) reported(name string, m *report) {
	if g.isSilent() && m.nonce == g.doubt.nonce {
		g.doubt.reports[name] = m
		g.weighReports()
	}
}

// bestReport returns that of the most complete log, this replica's among equals.
func (g *group) bestReport() *report {
	reports, best := g.doubt.reports, g.ownReport(0)
	reports[g.self()] = best
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		if best.end.before(reports[name].end) {
			best = reports[name]
		}
	}
	return best
}

// witnesses returns the nodes that may have a record which no other has.
func (g *group) witnesses(best *report) []string {
	placement := g.placement()
	if g.isCatalog() {
		return union(best.members.all(), g.node.config.Topology.Nodes())
	}
	return union(placement.Replicas, placement.Leaving)
}

func (g *group) weighReports() {
	d, best := g.doubt, g.bestReport()
	witnesses := g.witnesses(best)
	var unheard []string
	var term, floor uint64
	var bar, committed position
	healthy, furthest := 0, ""
	for _, name := range witnesses {
		r := d.reports[name]
		if r == nil {
			unheard = append(unheard, name)
			continue
		}
		if term, floor = max(term, r.term), max(floor, r.floor); !r.suspect && best.members.votes(name) {
			healthy++
		}
		if r.members.votes(name) && bar.before(r.end) {
			bar = r.end
		}
		if committed.before(r.applied) {
			committed, furthest = r.applied, name
		}
	}
	switch {
	case healthy >= best.members.majority() || !best.members.votes(g.self()):
		d.waitsFor = "waits for a leader to take it in"
	case len(unheard) > 0:
		d.waitsFor = "waits to hear from " + strings.Join(unheard, ", ")
	case !g.isCatalog() && !g.node.catalogCurrent.Load():
		d.waitsFor = "waits for this node's catalog to catch up"
	case bar.before(committed):
		g.startImport(furthest, committed.index) // only a replica that cannot lead has them
	case bar.index < floor && len(witnesses) > 1:
		d.waitsFor = fmt.Sprintf("no replica has all the records up to %d, which were committed: restore one from a copy, or purge or delete the topic", floor)
	default:
		g.vote(term+1, 0)
		g.rejoin(bar)
		g.eager = true
		g.greet(g.holders()...)
	}
}

func (g *group) rejoin(bar position) {
	g.doubt.admitted, g.doubt.bar, g.doubt.reports, g.doubt.waitsFor = true, bar, nil, "is catching up"
	g.silence = 0
	g.restartRaft()
}

func (g *group) checkRecovered() {
	if g.doubt == nil || !g.doubt.admitted {
		return
	}
	bounds := g.log.Bounds()
	if g.positionAt(bounds.Synced).before(g.doubt.bar) {
		return
	}
	if g.isCatalog() {
		g.node.votes.trust(g.doubt.bar.index)
	}
	g.doubt, g.record.suspect, g.record.floor = nil, false, position{}
	g.saveRecord()
	g.updateRecord(bounds, false)
	g.wake()
}
