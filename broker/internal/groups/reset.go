package groups

import (
	"cmp"
	"errors"
	"slices"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Lag returns a group's place in every partition.
func Lag(caller *store.Caller, topic *catalog.Topic, group *catalog.Group) (wire.GroupLag, error) {
	lag := wire.GroupLag{Partitions: make([]wire.PartitionLag, len(topic.Partitions))}
	for partition := range uint32(len(topic.Partitions)) {
		place, err := caller.Place(&cluster.Question{Key: topic.Key(partition), Consumer: Consumer(group.ID)}, nil)
		if err != nil {
			return lag, retriable(err)
		}
		lag.Partitions[partition] = lagAt(group, partition, place, place.Stored.Next())
	}
	return lag, nil
}

// Behind counts the kept messages, from start to end, that a reader at next has yet to read.
func Behind(start, end, next uint64) uint64 { return end - min(max(next, start), end) }

func lagAt(group *catalog.Group, partition uint32, place cluster.Place, next uint64) wire.PartitionLag {
	lag := wire.PartitionLag{
		Partition: partition, Start: place.Start, End: place.End, Next: next,
		Lag: Behind(place.Start, place.End, next),
	}
	if member, owned := group.Member(group.Owner(lag.Partition).Session); owned {
		lag.Member = &member.ID
	}
	return lag
}

// retriable hides an incarnation that the client never named.
func retriable(err error) error {
	if errors.Is(err, wire.StatusWrongIncarnation) {
		return wire.StatusNotAccepted
	}
	return err
}

// Reset moves a group's offsets and fences its members. It returns the new
// place of each partition that it moved.
func (c *Coordinator) Reset(caller *store.Caller, topic *catalog.Topic, group *catalog.Group, reset *wire.ResetGroup, offsetAt cluster.TimeFinder) (wire.GroupLag, error) {
	partitions := slices.Compact(slices.Sorted(slices.Values(reset.Partitions)))
	if len(partitions) == 0 {
		for partition := range uint32(len(topic.Partitions)) {
			partitions = append(partitions, partition)
		}
	}
	lag, begin := wire.GroupLag{Partitions: []wire.PartitionLag{}}, catalog.BeginReset{GroupTarget: topic.GroupTarget(group)}
	for _, partition := range partitions {
		if !topic.Has(partition) {
			return lag, wire.StatusPartitionNotFound
		}
		question := cluster.Question{Key: topic.Key(partition), Consumer: Consumer(group.ID)}
		if reset.To == wire.ResetToTime {
			question.Time = new(uint64(max(reset.Time.UnixMicro(), 0)))
		}
		place, err := caller.Place(&question, offsetAt)
		if err != nil {
			return lag, retriable(err)
		}
		next, err := locate(place, reset)
		if err != nil {
			return lag, err
		}
		lag.Partitions = append(lag.Partitions, lagAt(group, partition, place, next))
		begin.Places = append(begin.Places, catalog.Place{Partition: partition, Incarnation: question.Key.Incarnation, Next: next})
	}
	if reset.DryRun {
		return lag, nil
	}
	c.resetting.Lock()
	defer c.resetting.Unlock()
	outcome, err := caller.Commit(&catalog.Command{BeginReset: &begin})
	if err = errors.Join(err, outcome.Err()); err != nil {
		return lag, err
	}
	if err = c.finishReset(caller, begin.GroupTarget, outcome.Op); err != nil && !errors.Is(err, wire.StatusTooManyOffsets) {
		return lag, wire.StatusOutcomeUnknown // Tend will finish it
	}
	return lag, err
}

func locate(place cluster.Place, reset *wire.ResetGroup) (uint64, error) {
	switch {
	case reset.To == wire.ResetToStart:
		return place.Start, nil
	case reset.To == wire.ResetToEnd:
		return place.End, nil
	case reset.To == wire.ResetToOffset:
		return min(max(reset.Offset, place.Start), place.End), nil
	case reset.To == wire.ResetToTime && !reset.Time.IsZero():
		return place.AtTime, nil
	}
	return 0, wire.StatusInvalidCommand
}

// finishReset writes the offsets of the reset that began at op, unless it is
// over. It needs c.resetting. A partition with no room for the offset fails it,
// but does not keep it from ending: the group would wait there for ever.
func (c *Coordinator) finishReset(caller *store.Caller, target catalog.GroupTarget, op uint64) error {
	topic, group, status := caller.Catalog.View().FindGroup(target)
	if status != wire.StatusOK || group.Reset == nil || group.Reset.Op != op {
		return nil
	}
	var full error
	for _, place := range group.Reset.Places {
		if !topic.Has(place.Partition) || topic.Key(place.Partition).Incarnation != place.Incarnation {
			continue // a purge came after the reset, and wins
		}
		if err := c.move(caller, topic, group, place); errors.Is(err, wire.StatusTooManyOffsets) {
			full = err
		} else if errors.Is(err, wire.StatusPartitionNotOwned) && caller.Cluster != nil {
			continue // another node has finished the reset, and a member has moved on
		} else if err != nil {
			return err
		}
	}
	_, err := caller.Commit(&catalog.Command{EndReset: &catalog.EndReset{GroupTarget: target, Op: op}})
	return cmp.Or(err, full)
}

func (c *Coordinator) move(caller *store.Caller, topic *catalog.Topic, group *catalog.Group, place catalog.Place) error {
	claim := c.claimOf(topic, place.Partition, group.ID, group.Reset.Op)
	if err := caller.WriteAtLeader(claim, &claim.Write); err != nil {
		return err
	}
	move := core.StoreOffset{Consumer: Consumer(group.ID), Generation: group.Reset.Op, Unchecked: true}
	move.Key, move.Sync = topic.Key(place.Partition), true
	if place.Next > 0 {
		move.To = core.Stored{Exists: true, Offset: place.Next - 1}
	}
	if err := caller.WriteAtLeader(&move, &move.Write); !errors.Is(err, wire.StatusOffsetNotFound) {
		return err
	}
	return nil
}
