package consensus

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
)

const (
	// rankTicks is how long each replica lets the one before it try first.
	rankTicks = 4
	// resignations, a second apart, outlast a full queue on the way.
	resignations = 10
)

// election is what a follower adds to raft's timeout. Once it knows that there
// is no leader it need not wait for that, and the preferred replica goes first.
type election struct {
	// eager ends with a vote or a leader, so that it cannot upset an election.
	eager  bool
	waited int
	// silence counts the ticks since a leader was heard.
	silence int
	// promisedUntil is when a leader's lease is sure to be over.
	promisedUntil time.Time
}

func (g *group) mayCampaign() bool {
	return g.doubt == nil && !g.node.leaving.Load() && g.members.votes(g.self())
}

// rank counts the voters that should rather lead, and could.
func (g *group) rank() (rank int) {
	var seen []string
	for _, name := range slices.Concat(g.placement().Replicas, g.members.voters) {
		if name == g.self() {
			break
		}
		if !slices.Contains(seen, name) && g.mayLead(name) {
			rank++
		}
		seen = append(seen, name)
	}
	return rank
}

func (g *group) mayLead(name string) bool {
	known := g.node.peer(name)
	return known.up && !known.leaving && g.members.votes(name) && g.pleaOf(name) == nil
}

// campaign asks for pre-votes, which disturbs no leader that a majority follows.
func (g *group) campaign() {
	undecided := g.state == raft.StateFollower || g.state == raft.StatePreCandidate
	if g.eager && g.leader == "" && undecided && g.mayCampaign() && !g.isPromised() && g.hasQuorum(g.members) {
		_ = g.raft.Campaign() // it returns no error for this message
	}
}

func (g *group) campaignIfFirst() {
	if g.eager && g.leader == "" && g.rank() == 0 {
		g.campaign()
	}
}

func (g *group) forgetLeader() {
	_ = g.raft.ForgetLeader()
	g.leader, g.eager, g.waited = "", true, 0
}

func (g *group) tickFollower() {
	g.silence++
	if g.doubt != nil {
		g.tickSuspect()
	}
	if !g.mayCampaign() {
		// Raft's own tick would campaign, and is also what ends its faith in a leader.
		if g.silence >= electionTicks {
			g.forgetLeader()
			g.awake = g.doubt != nil
		}
		return
	}
	if g.leader == "" && !g.hasQuorum(g.members) {
		g.awake = false // until a peer comes up
		return
	}
	if g.leader == "" {
		if g.waited++; g.waited > rankTicks*g.rank() {
			g.campaign()
		}
	}
	if !g.isPromised() {
		g.raft.Tick()
	}
}

func (g *group) greet(names ...string) {
	for _, name := range names {
		if name != g.self() {
			g.send(name, &hello{})
		}
	}
}

// resign is for a leader whose log has closed. Followers at rest have no other
// way to learn of that, so it is repeated unless the log opens again.
func (g *group) resign(followers []string, times int) {
	if _, live := g.node.config.Topology.Placement(g.id); !live || times == 0 {
		return
	}
	g.greet(followers...)
	g.node.config.Clock.AfterFunc(electionTicks*tickInterval, func() {
		if g.node.lacks(g.id) {
			g.resign(followers, times-1)
		}
	})
}

// greeted is for a replica that has just opened, closed, or regained its peer.
func (g *group) greeted(name string) {
	if g.wake(); g.lead != nil {
		g.raft.ReportSnapshot(g.idOf(name), raft.SnapshotFinish)
		g.beat()
		return
	}
	if g.leader == name {
		g.forgetLeader()
	}
	g.campaignIfFirst()
}

func (g *group) peerChanged(name string, lost bool) {
	if !g.members.has(name) && !slices.Contains(g.placement().Replicas, name) && g.leader != name {
		return
	}
	if g.wake(); g.lead != nil {
		return
	}
	if lost && g.leader == name {
		g.forgetLeader()
	}
	switch {
	case g.isSilent():
		g.plead()
	case g.leader == "":
		g.greet(name)
		g.campaignIfFirst()
	}
}

// restWith stops a follower's ticks. It trusts its leader until that node goes.
func (g *group) restWith(leader string, end position) {
	if g.leader == leader && g.doubt == nil && g.record.term == end.term && g.end() == end && g.log.Bounds().Applied == end.index {
		g.awake, g.currentAt = false, end.index
	}
}
