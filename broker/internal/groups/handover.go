package groups

import (
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// HandoverTimeout is the longest that an heir waits for the owner's commit.
	HandoverTimeout = 30 * time.Second
	// commitGrace keeps two syncs in quick succession from ending a handover
	// before the commit that the first one prompts.
	commitGrace = 500 * time.Millisecond
)

// Assignment returns the partitions that a member may read, and notes that it
// has now been told of those that it is to hand over.
//
// A 0.12 reader fetches ahead and commits only what it has processed, so its
// commit may never reach what it was served. It commits when a sync omits the
// partition; its next sync therefore releases the partition.
func (c *Coordinator) Assignment(caller *store.Caller, topic *catalog.Topic, group *catalog.Group, member *catalog.Session) wire.Assignment {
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
	topic, group, status := caller.Catalog.View().FindGroup(target)
	if status != wire.StatusOK || group.Reset != nil {
		return
	}
	over := catalog.HandOver{GroupTarget: target, Generation: group.Generation}
	for partition := range uint32(len(group.Owners)) {
		if c.isOver(caller, topic, group, partition) {
			over.Partitions = append(over.Partitions, partition)
		}
	}
	if len(over.Partitions) > 0 {
		_, _ = caller.Commit(&catalog.Command{HandOver: &over})
	}
}

func (c *Coordinator) isOver(caller *store.Caller, topic *catalog.Topic, group *catalog.Group, partition uint32) bool {
	at, owner, key := seat{topic.GroupTarget(group), partition}, group.Owners[partition], topic.Key(partition)
	c.mu.Lock()
	if owner.Heir == 0 {
		c.endHandover(at)
		c.mu.Unlock()
		return false
	}
	t := *c.handover(at, owner, time.Now())
	c.mu.Unlock()

	if t.released || time.Since(t.begunAt) >= HandoverTimeout {
		return true
	}
	var served uint64
	if t.generation == owner.Generation && t.incarnation == key.Incarnation {
		served = t.next
	}
	if served == 0 && owner.Generation > c.startedAt {
		return true
	}
	plan, err := caller.Plan(key, Consumer(group.ID))
	if served == 0 {
		served = plan.End // an earlier run may have served it anything
	}
	return err == nil && plan.Stored.Next() >= served
}
