package cluster

import (
	"slices"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/replication"
)

// TendInterval is the time between calls of [Tender.Tend].
const TendInterval = 200 * time.Millisecond

// maxSettled keeps one command well below the size of a record.
const maxSettled = 4096

// followPlacements goes by the roster, which is replaced whenever a placement is.
func (n *Node) followPlacements() {
	var seen *catalog.Roster
	for {
		changed := n.Catalog.Changed()
		if roster := n.Catalog.View().Roster; roster != seen {
			seen = roster
			n.module.Replaced()
		}
		select {
		case <-changed:
		case <-n.life.Done():
			return
		}
	}
}

// followPeers fails the calls to a node that has fallen silent, so that they can go to its successor.
func (n *Node) followPeers() {
	for was := n.peersUp(); n.sleep(n.life, TendInterval); {
		is := n.peersUp()
		n.client.HangUp(func(node string) bool { return is[node] || !was[node] })
		was = is
	}
}

// Tender carries moves, members and the feature level forward. One goroutine uses it.
type Tender struct {
	*Node
	// settledAt is a layout in which no partition was moving.
	settledAt uint64
	askedAt   time.Time
}

// Tend leaves what fails to its next call.
func (t *Tender) Tend() {
	view := t.Catalog.View()
	status, _ := t.module.Status(core.Key{})
	if t.checkStanding(view.Roster, status); t.Retired() != nil {
		return
	}
	if !t.warm.Load() && time.Since(t.askedAt) >= time.Second {
		t.askedAt = time.Now()
		t.replicasBehind()
	}
	if view.LayoutOp != t.settledAt {
		t.settle(view)
	}
	if status.Leader == t.Name {
		t.advance(view, status)
		t.raiseLevel(view.Roster)
	}
}

func (t *Tender) checkStanding(roster *catalog.Roster, status replication.LogStatus) {
	why := t.checkNotTooOld()
	if roster.HasRemoved(t.Name) {
		why = t.errRemoved()
	} else if status.Leader == "" && t.Retired() == nil && t.leaderSaysRemoved() {
		why = t.errRemoved() // while it was cut off
	}
	if why != nil && t.retired.CompareAndSwap(nil, &why) {
		t.logger.Error(why.Error())
	}
}

// isSettled checks the voters too, as the status may be of an earlier placement.
func isSettled(status replication.LogStatus, replicas []string) bool {
	return status.Settled && slices.Equal(slices.Sorted(slices.Values(status.Voters)), slices.Sorted(slices.Values(replicas)))
}

// settle reports the moves that are over, of the partitions that this node leads.
func (t *Tender) settle(view *catalog.View) {
	var settled []catalog.Settlement
	moving := false
	for key, placement := range view.Placements() {
		if len(placement.Leaving) == 0 {
			continue
		}
		moving = true
		if status, _ := t.module.Status(key); status.Leader == t.Name && isSettled(status, placement.Replicas) && len(settled) < maxSettled {
			settled = append(settled, catalog.Settlement{Partition: catalog.Tombstone(key), Replicas: placement.Replicas})
		}
	}
	if !moving {
		t.settledAt = view.LayoutOp
	} else if len(settled) > 0 {
		_, _ = t.Commit(&catalog.Command{Settle: settled})
	}
}

func (t *Tender) advance(view *catalog.View, status replication.LogStatus) {
	for _, node := range view.Roster.Nodes {
		var news string
		switch votes := slices.Contains(status.Voters, node.Name); {
		case node.Stage == catalog.Joining && votes:
			news = "a node has joined, and replicas are moving to it"
		case node.Stage == catalog.Draining && !view.Places(node.Name):
			news = "a node that is being removed has no replicas left"
		case node.Stage == catalog.Departing && !votes:
			news = "a node has been removed"
		default:
			continue
		}
		if outcome, err := t.Commit(&catalog.Command{Advance: &catalog.Advance{Name: node.Name, From: node.Stage}}); err == nil && outcome.Err() == nil {
			t.logger.Info(news, "node", node.Name)
		}
	}
}

// raiseLevel needs every member to be up, as one that is down may come back older.
func (t *Tender) raiseLevel(roster *catalog.Roster) {
	raise := catalog.RaiseLevel{To: t.module.Levels().Max}
	if raise.To <= roster.Level {
		return
	}
	known := map[string]uint32{t.Name: raise.To}
	for _, peer := range t.module.Peers() {
		if peer.Up && !peer.Leaving {
			known[peer.Name] = peer.Levels.Max
		}
	}
	raise.Nodes = roster.Names(catalog.Joining, catalog.Active, catalog.Draining)
	for _, name := range raise.Nodes {
		raise.To = min(raise.To, known[name])
	}
	if raise.To <= roster.Level {
		return
	}
	if outcome, err := t.Commit(&catalog.Command{RaiseLevel: &raise}); err == nil && outcome.Err() == nil {
		t.logger.Info("raised the feature level, so releases that lack it can no longer run here", "level", raise.To)
	}
}
