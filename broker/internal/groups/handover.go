package groups

import (
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// handoverTimeout is the longest that an heir waits for the owner's commit.
	handoverTimeout = 30 * time.Second
	// commitGrace keeps a sync from ending a handover before the owner's commit.
	// Iggy's reader commits after its own sync, which may come a second after the
	// heartbeat's that first showed the handover.
	commitGrace = 1500 * time.Millisecond
)

// ending is why a handover is over.
type ending string

const (
	notOver   ending = ""
	byCommit  ending = "commit" // of all that the owner was served, which may be nothing
	bySync    ending = "sync"
	byTimeout ending = "timeout"
)

// Assignment returns the partitions that a member may read, and notes that it
// has now been told of those that it is to hand over.
//
// A 0.12 reader fetches ahead and commits only what it has processed, so its
// commit may never reach what it was served. It commits when a sync omits the
// partition; a later sync therefore releases the partition.
func (c *Coordinator) Assignment(caller *store.Caller, topic *catalog.Topic, group *catalog.Group, member *catalog.Session) wire.Assignment {
	assignment := c.assignment(caller, topic, group, member)
	if member.Bindable() {
		c.tellOthers(caller, group, nudge{topic.GroupTarget(group), member.Number})
	}
	return assignment
}

func (c *Coordinator) assignment(caller *store.Caller, topic *catalog.Topic, group *catalog.Group, member *catalog.Session) wire.Assignment {
	assignment, target := wire.Assignment{Generation: group.Generation}, topic.GroupTarget(group)
	now, releasing := time.Now(), false
	c.mu.Lock()
	for i, owner := range group.Owners {
		at := seat{target, uint32(i)}
		switch {
		case owner.Session != member.Number:
		case owner.Heir == 0:
			assignment.Partitions = append(assignment.Partitions, at.partition)
			c.endHandover(at)
		case member.Bindable():
			t := c.handover(at, owner, now)
			if t.toldAt.IsZero() {
				t.toldAt = now
			}
			t.released = now.Sub(t.toldAt) >= commitGrace
			releasing = releasing || t.released
		}
	}
	c.mu.Unlock()
	if releasing {
		c.Settle(caller, target)
	}
	return assignment
}

// handover returns the tenure of a seat that is being handed over. It needs c.mu.
func (c *Coordinator) handover(at seat, owner catalog.Owner, now time.Time) *tenure {
	t := c.tenureOf(at)
	if t.handoverOf != owner.Generation {
		t.handoverOf, t.begunAt, t.toldAt, t.released = owner.Generation, now, time.Time{}, false
	}
	return t
}

// endHandover forgets one that was called off. It needs c.mu.
func (c *Coordinator) endHandover(at seat) {
	if t := c.tenures[at]; t != nil {
		t.handoverOf = 0
	}
}

// Settle ends those of a group's handovers that have nothing to wait for. What
// it cannot do now, Tend does later.
func (c *Coordinator) Settle(caller *store.Caller, target catalog.GroupTarget) {
	// Each node of a cluster may overtake it once.
	for range catalog.MaxNodes {
		if overtaken := c.settle(caller, target); !overtaken {
			return
		}
	}
}

func (c *Coordinator) settle(caller *store.Caller, target catalog.GroupTarget) (overtaken bool) {
	topic, group, status := caller.Catalog.View().FindGroup(target)
	if status != wire.StatusOK {
		return false
	}
	over := catalog.HandOver{GroupTarget: target, Generation: group.Generation}
	var endings []ending
	for partition := range uint32(len(group.Owners)) {
		if why := c.endingOf(caller, topic, group, partition); why != notOver {
			over.Partitions, endings = append(over.Partitions, partition), append(endings, why)
		}
	}
	if len(endings) == 0 {
		return false
	}
	outcome, err := caller.Commit(&catalog.Command{HandOver: &over})
	if err == nil && outcome.Status == wire.StatusOK {
		for _, why := range endings {
			c.metrics.Handovers.WithLabelValues(string(why)).Inc()
		}
	}
	return outcome.Status == wire.StatusNotAccepted
}

func (c *Coordinator) endingOf(caller *store.Caller, topic *catalog.Topic, group *catalog.Group, partition uint32) ending {
	at, owner, key := seat{topic.GroupTarget(group), partition}, group.Owners[partition], topic.Key(partition)
	c.mu.Lock()
	if owner.Heir == 0 {
		c.endHandover(at)
		c.mu.Unlock()
		return notOver
	}
	t := *c.handover(at, owner, time.Now())
	c.mu.Unlock()

	term, leads := c.leads(key)
	switch {
	case !leads:
		return notOver
	case group.Resetting(partition):
		return notOver // the reset's end gives it to the heir
	case time.Since(t.begunAt) >= handoverTimeout:
		return byTimeout
	case t.released:
		return bySync
	}
	var served uint64
	if t.generation == owner.Generation && t.incarnation == key.Incarnation && t.term == term {
		served = t.next
	}
	if served == 0 && c.cluster == nil && owner.Generation > c.startedAt {
		return byCommit
	}
	plan, err := caller.Plan(key, Consumer(group.ID))
	// An owner that has not claimed has never read, and one that claimed here has read only here.
	if unread := plan.Generation < owner.Generation || t.claimed == owner.Generation && t.claimedIn == term; served == 0 && !unread {
		served = plan.End // an earlier run or leader may have served it anything
	}
	if err != nil || plan.Stored.Next() < served {
		return notOver
	}
	return byCommit
}
