package consensus

import (
	"reflect"
	"sync/atomic"

	"github.com/galgo-mq/galgo/internal/replication"
)

// Counters describe a node's groups. The first five only grow.
type Counters struct {
	// Elections are those won here, and HandOvers those begun here.
	Elections, HandOvers uint64
	// Transfers and Mends are those that this node has taken in.
	Transfers, Mends uint64
	// Refused are messages that were malformed, or whose records were not stored.
	Refused uint64
	// Of the Logs that are open, Led are led here, and Awake got the last tick.
	Logs, Led, Awake int
}

type counts struct {
	elections, handOvers, transfers, mends, refused atomic.Uint64
	led, awake                                      atomic.Int64
}

// Counters returns the counters as they are now.
func (n *Node) Counters() Counters {
	n.mu.Lock()
	defer n.mu.Unlock()
	c := &n.counts
	return Counters{
		Elections: c.elections.Load(), HandOvers: c.handOvers.Load(), Transfers: c.transfers.Load(), Mends: c.mends.Load(),
		Refused: c.refused.Load(), Logs: len(n.groups), Led: int(c.led.Load()), Awake: int(c.awake.Load()),
	}
}

// Status describes a log, if this node has an open replica of it.
func (n *Node) Status(id replication.LogID) (replication.LogStatus, bool) {
	if g := n.group(id); g != nil {
		if status := g.status.Load(); status != nil {
			return *status, true
		}
	}
	return replication.LogStatus{}, false
}

func (g *group) isCaughtUp() bool { return g.caughtUp && g.doubt == nil && g.members.votes(g.self()) }

func (g *group) checkCaughtUp() {
	if g.caughtUp || g.currentAt == 0 || g.log.Bounds().Applied < g.currentAt {
		return
	}
	if g.caughtUp = true; g.isCatalog() {
		g.node.catalogCurrent.Store(true)
		g.node.forgetDeleted()
	}
}

// forgetDeleted drops the records that a crash parted from their logs' removal.
// It needs a catalog that is current.
func (n *Node) forgetDeleted() {
	for _, id := range n.votes.logs() {
		if _, live := n.config.Topology.Placement(id); !live && n.group(id) == nil {
			n.votes.remove(id)
		}
	}
}

func (g *group) publish() {
	status := &replication.LogStatus{Leader: g.leader, Term: g.record.term, Voters: g.members.voters, CaughtUp: g.isCaughtUp(), Problem: g.problem()}
	if g.lead != nil {
		applied := g.log.Bounds().Applied
		status.Settled = g.isServing() && g.isSaved(g.votedAt) && g.isSettled(g.placement().Replicas)
		for _, name := range g.members.all() {
			if g.members.votes(name) && g.keepsPace(name) {
				status.InSync = append(status.InSync, name)
			}
			held := min(g.progressOf(name).Match, applied)
			status.Behind = max(status.Behind, applied-held)
			if held < applied && name != g.self() && g.node.peer(name).up && (status.Lacked == 0 || held < status.Lacked) {
				status.Lacked = held + 1
			}
		}
	}
	if !reflect.DeepEqual(g.status.Swap(status), status) {
		g.node.config.Topology.Changed(g.id)
	}
}

func (g *group) problem() string {
	switch err := g.node.votes.problem(); {
	case err != nil:
		return "cannot save its vote: " + err.Error()
	case g.trouble != "":
		return g.trouble
	case g.importing != nil:
		return "is being copied from " + g.importing.source
	case g.doubt != nil:
		return g.doubt.waitsFor
	case g.mending != nil && g.mending.tries > 0:
		return "has damaged records that no other replica has supplied"
	case g.leader == "" && !g.hasQuorum(g.members):
		return "has no leader, as a majority of its replicas is down"
	}
	return ""
}
