package consensus

import (
	"bytes"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// membership is a log's replicas. A record holds all of it, and differs from the
// one before in one replica. Nobody changes its slices.
//
//	list of voters' names, list of learners' names
type membership struct{ voters, learners []string }

func (m *membership) code(c *coder) {
	list(c, &m.voters, 4, c.text)
	list(c, &m.learners, 4, c.text)
	c.require(len(m.voters) > 0)
}

func (m *membership) all() []string          { return slices.Concat(m.voters, m.learners) }
func (m *membership) has(name string) bool   { return m.votes(name) || slices.Contains(m.learners, name) }
func (m *membership) votes(name string) bool { return slices.Contains(m.voters, name) }
func (m *membership) majority() int          { return len(m.voters)/2 + 1 }

func (m *membership) without(name string) membership {
	isIt := func(other string) bool { return other == name }
	return membership{slices.DeleteFunc(slices.Clone(m.voters), isIt), slices.DeleteFunc(slices.Clone(m.learners), isIt)}
}

// named ties a node to its raft id, which is the same in every group and for ever.
type named struct {
	name string
	id   uint64
}

func (g *group) idOf(name string) uint64 {
	for _, known := range g.names {
		if known.name == name {
			return known.id
		}
	}
	// Raft keeps 0 and the highest ids for itself.
	id := wire.Checksum([]byte(name))>>1 | 1
	g.names = append(g.names, named{name, id})
	return id
}

func (g *group) idsOf(names []string) []uint64 {
	ids := make([]uint64, len(names))
	for i, name := range names {
		ids[i] = g.idOf(name)
	}
	return ids
}

func (g *group) nameOf(id uint64) string {
	for _, known := range g.names {
		if known.id == id {
			return known.name
		}
	}
	return ""
}

// holders returns the other nodes that may have a replica.
func (g *group) holders(more ...string) []string {
	placement := g.placement()
	names := union(g.members.all(), placement.Replicas, placement.Leaving, more)
	return slices.DeleteFunc(names, func(name string) bool { return name == g.self() })
}

func union(lists ...[]string) []string {
	names := slices.Concat(lists...)
	slices.Sort(names)
	return slices.Compact(names)
}

// hasQuorum says whether a majority of some voters is up.
func (g *group) hasQuorum(m membership) bool {
	up := 0
	for _, name := range m.voters {
		if g.node.peer(name).up {
			up++
		}
	}
	return up >= m.majority()
}

// appliedMembership returns that of the last applied record, if that is news.
func (g *group) appliedMembership() (m membership, changed bool) {
	body, _ := g.log.Membership()
	if len(body) == 0 || bytes.Equal(body, g.membersBody) {
		return g.members, false
	}
	g.membersBody = body
	c := coder{r: fields.NewReader(body)}
	if m.code(&c); c.r.Finish() != nil {
		g.complain("cannot read its list of replicas, which a newer Galgo may have written")
		return g.members, false
	}
	return m, true
}

func (g *group) applyMembership() {
	next, changed := g.appliedMembership()
	if !changed {
		return
	}
	for _, name := range next.voters {
		g.reconfigure(pb.ConfChangeAddNode, name)
	}
	for _, name := range next.learners {
		g.reconfigure(pb.ConfChangeAddLearnerNode, name)
	}
	for _, name := range g.members.all() {
		if !next.has(name) {
			g.reconfigure(pb.ConfChangeRemoveNode, name)
		}
	}
	g.members = next
	g.wake()
	// A removed replica deletes its copy, so no restart may come to need its vote.
	g.updateRecord(g.log.Bounds(), false)
	g.votedAt = g.saveRecord()
	switch {
	case g.lead == nil:
	case next.votes(g.self()):
		g.lead.restartReads()
		g.resume()
	default:
		// It was elected before it knew that it had been removed.
		g.restartRaft()
		g.greet(next.voters...)
	}
}

// learnCommitted applies a membership that another replica knows to be committed.
// With no leader to say so, the two may disagree for ever on who can be elected.
func (g *group) learnCommitted(committed position) {
	if _, pending := g.log.Membership(); len(pending) == 0 || pending[0] > committed.index || g.positionAt(committed.index) != committed {
		return
	}
	if g.log.Commit(committed.index); !g.closed {
		g.restartRaft()
		g.applyMembership()
	}
}

func (g *group) reconfigure(change pb.ConfChangeType, name string) {
	g.raft.ApplyConfChange(&pb.ConfChange{Type: &change, NodeId: new(g.idOf(name))})
}

// isSettled says whether the replicas are where the catalog wants them. The
// catalog's own first replicas are known only by a record.
func (g *group) isSettled(wanted []string) bool {
	_, pending := g.log.Membership()
	return len(pending) == 0 && len(g.members.learners) == 0 && len(g.members.voters) == len(wanted) &&
		!slices.ContainsFunc(wanted, func(name string) bool { return !g.members.votes(name) }) &&
		(g.membersBody != nil || !g.isCatalog())
}

// checkPlacement wakes a leader whose placement has changed.
func (g *group) checkPlacement() {
	if g.lead != nil && !slices.Equal(g.placement().Replicas, g.lead.wanted) {
		g.wake()
	}
}

// trustsPlacement is false while this node's catalog may be far behind: after a
// start, and when it has no leader. Its placement could undo a finished move.
func (g *group) trustsPlacement() bool {
	catalog, _ := g.node.Status(replication.LogID{})
	return g.isCatalog() || g.node.catalogCurrent.Load() && catalog.Leader != ""
}

// steer proposes the next change towards the wanted replicas: a new one catches
// up as a learner and then votes, and only then does an old one go.
func (g *group) steer(wanted []string) {
	if _, pending := g.log.Membership(); len(pending) > 0 || len(wanted) == 0 || g.isSettled(wanted) {
		return
	}
	if next, due := g.nextMembership(wanted); due {
		c := coder{}
		next.code(&c)
		g.log.Propose(c.w)
		// Writes wait for a promotion, so that whoever counts for one knows that it may lead.
		_, pending := g.log.Membership()
		g.log.Pause(len(pending) > 0 && len(next.voters) > len(g.members.voters))
	}
}

func (g *group) nextMembership(wanted []string) (next membership, due bool) {
	now := g.members
	if g.membersBody == nil && g.isCatalog() {
		return now, true
	}
	for _, name := range now.learners {
		if next = now.without(name); !slices.Contains(wanted, name) {
			return next, true
		}
		if g.keepsPace(name) {
			next.voters = append(next.voters, name)
			return next, true
		}
	}
	for _, name := range wanted {
		if !now.has(name) {
			return membership{now.voters, append(slices.Clone(now.learners), name)}, true
		}
	}
	if len(now.learners) > 0 {
		return now, false
	}
	// A leader that is to go hands over first.
	for _, name := range now.voters {
		if next = now.without(name); !slices.Contains(wanted, name) && name != g.self() && g.countKeepingPace(next.voters) >= next.majority() {
			return next, true
		}
	}
	return now, false
}
