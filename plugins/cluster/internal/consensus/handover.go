package consensus

import (
	"slices"

	"go.etcd.io/raft/v3"
)

// retryTicks pass after a hand-over that failed, as each makes requests wait.
const retryTicks = 50

// handOver passes leadership on with no write in doubt: requests wait, the
// admitted ones commit, and only then is the heir told to campaign.
type handOver struct {
	heir      string
	told      bool
	heirTicks int
	// retryAt is the tick before which no other is tried.
	retryAt int
}

// preferred returns the replica that should lead in this one's place, if any.
func (g *group) preferred() string {
	wanted := g.lead.wanted
	for i, name := range wanted {
		switch {
		case name == g.self():
			return ""
		case g.mayLead(name) && (i == 0 || !slices.Contains(wanted, g.self())):
			return name
		}
	}
	return ""
}

// fittest returns the other voter that has the most of the log, if any could lead.
// One that serves no clients yet is the last resort.
func (g *group) fittest() (heir string) {
	var most uint64
	for _, name := range slices.Concat(g.placement().Replicas, g.members.voters) {
		match := g.progressOf(name).Match
		if match > 0 && !g.node.peer(name).starting {
			match++
		} else {
			match = min(match, 1)
		}
		if name != g.self() && match > most && g.mayLead(name) {
			heir, most = name, match
		}
	}
	return heir
}

func (g *group) chooseHeir() {
	if g.node.leaving.Load() {
		g.handOverTo(g.fittest())
	} else if name := g.preferred(); name != "" && g.lead.ticks >= g.lead.retryAt && g.keepsPace(name) && g.node.peer(name).isSteady() {
		g.handOverTo(name)
	}
}

func (g *group) handOverTo(heir string) {
	if heir != "" && g.lead.heir == "" {
		g.lead.handOver = handOver{heir: heir}
		g.log.Pause(true)
		g.wake()
	}
}

func (g *group) proceedWithHandOver() {
	if g.lead == nil || g.lead.heir == "" || g.lead.told {
		return
	}
	if bounds := g.log.Bounds(); bounds.Applied == bounds.Last {
		// The heir's voters will not keep their promises.
		g.lead.told, g.lead.leaseForfeited = true, true
		g.node.counts.handOvers.Add(1)
		g.raft.TransferLeader(g.idOf(g.lead.heir))
	}
}

// tickHandOver calls off one that has taken too long. Raft takes proposals again
// only once it has done so too.
func (g *group) tickHandOver() {
	lead := g.lead
	if lead.heir == "" {
		return
	}
	if lead.heirTicks++; lead.heirTicks >= electionTicks && g.raft.BasicStatus().LeadTransferee == raft.None {
		lead.handOver = handOver{retryAt: lead.ticks + retryTicks}
		g.resume()
	}
}

// resume lets requests in, unless a hand-over or a change of replicas is under way.
func (g *group) resume() {
	if _, pending := g.log.Membership(); len(pending) == 0 && g.lead.heir == "" {
		g.log.Pause(false)
	}
}

// leave is for a node that is stopping. It calls letGo, which may be repeated,
// once another replica leads or none could.
func (g *group) leave(letGo func()) {
	g.mu.Lock()
	closed := g.closed
	g.onClose = append(g.onClose, letGo)
	g.mu.Unlock()
	if closed {
		letGo()
	}
	g.log.Do(func() {
		if g.lead == nil {
			letGo()
			return
		}
		g.letGo = letGo
		g.run(func() {
			if g.wake(); g.isServing() {
				g.chooseHeir()
			}
		})
	})
}

func (g *group) checkLeft() {
	switch {
	case g.letGo == nil:
	case g.lead == nil && (g.leader != "" || g.silence >= electionTicks),
		g.lead != nil && g.lead.heir == "" && !slices.ContainsFunc(g.members.voters, g.mayLead):
		g.letGo()
		g.letGo = nil
	}
}
