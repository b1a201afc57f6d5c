package catalog

import (
	"cmp"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// The bounds of a catalog.
const (
	maxStreams    = 65536
	maxTopics     = 4096 // in one stream
	maxPartitions = 131072
	// maxTombstones makes new partitions wait if deleting data has fallen far behind.
	maxTombstones = 4 * maxPartitions
)

// newIncarnation returns a number that nothing else has had.
func (t *transaction) newIncarnation() uint64 {
	t.next.LastIncarnation = max(t.next.LastIncarnation+1, t.outcome.Op)
	return t.next.LastIncarnation
}

// putTopic makes topic, which the caller has copied, the one at its id.
func (t *transaction) putTopic(topic *Topic) { t.replaceTopic(topic.Target, topic) }

func (t *transaction) replaceTopic(at Target, topic *Topic) {
	stream := *t.next.Streams.ByID(at.Stream)
	stream.Topics.put(at.Topic, topic)
	t.next.Streams.put(stream.ID, &stream)
}

func (c *CreateStream) apply(t *transaction) wire.Status {
	switch {
	case t.next.Streams.hasName(c.Name):
		return wire.StatusStreamExists
	case t.next.Streams.Len() == maxStreams:
		return wire.StatusTooManyStreams
	}
	stream := &Stream{ID: t.next.Streams.freeID(), Name: c.Name, Incarnation: t.newIncarnation(), CreatedAt: t.outcome.Time}
	t.next.Streams.put(stream.ID, stream)
	t.outcome.ID, t.outcome.Incarnation = uint64(stream.ID), stream.Incarnation
	return wire.StatusOK
}

func (c *CreateTopic) apply(t *transaction) wire.Status {
	stream, _, status := t.next.Find(c.Target)
	switch {
	case status != wire.StatusOK:
		return status
	case stream.Topics.hasName(c.Name):
		return wire.StatusTopicExists
	case stream.Topics.Len() == maxTopics:
		return wire.StatusTooManyTopics
	case t.next.Roster != nil && c.Options.ReplicationFactor() > len(t.next.Roster.Names(Active)):
		return wire.StatusInvalidReplicationFactor
	}
	if status := t.roomFor(int(c.Partitions)); status != wire.StatusOK {
		return status
	}
	topic := &Topic{Target: c.Target, Name: c.Name, CreatedAt: t.outcome.Time, Options: c.Options}
	topic.Topic, topic.TopicIncarnation = stream.Topics.freeID(), t.newIncarnation()
	t.addPartitions(topic, int(c.Partitions), topic.TopicIncarnation, c.Down)
	t.putTopic(topic)
	t.outcome.ID, t.outcome.Incarnation = uint64(topic.Topic), topic.TopicIncarnation
	return wire.StatusOK
}

func (t *transaction) roomFor(partitions int) wire.Status {
	switch {
	case partitions > maxPartitions-t.next.PartitionCount:
		return wire.StatusPartitionLimit
	case len(t.next.Dead) > maxTombstones:
		return wire.StatusNotAccepted
	}
	return wire.StatusOK
}

func (t *transaction) addPartitions(topic *Topic, count int, incarnation uint64, down []string) {
	added := slices.Repeat([]Partition{{Incarnation: incarnation, CreatedAt: t.outcome.Time}}, count)
	if t.next.Roster != nil {
		t.place(added, topic.Options.ReplicationFactor(), down)
	}
	topic.Partitions = slices.Concat(topic.Partitions, added)
	t.next.PartitionCount += count
	t.next.LayoutOp = t.outcome.Op
}

// bury leaves a tombstone for each partition of a topic from first on. Earlier
// views share the list, and never look past their own length.
//
// A cluster keeps none, as it would have to wait for every node. There, a node
// deletes what [View.LastIncarnation] covers and is not live.
func (t *transaction) bury(topic *Topic, first int) {
	for partition := first; partition < len(topic.Partitions); partition++ {
		if placement := topic.Partitions[partition].Placement; placement != nil {
			t.outcome.Buried = cmp.Or(t.outcome.Buried, &Quorums{})
			t.outcome.Buried.add(placement.quorum())
		} else {
			t.next.Dead = append(t.next.Dead, Tombstone(topic.Key(uint32(partition))))
		}
	}
	t.next.LayoutOp = t.outcome.Op
}

func (u *Update) apply(t *transaction) wire.Status {
	stream, topic, status := t.next.Find(u.Target)
	switch {
	case status != wire.StatusOK:
		return status
	case topic == nil && u.Name != "" && u.Name != stream.Name:
		if t.next.Streams.hasName(u.Name) {
			return wire.StatusStreamExists
		}
		renamed := *stream
		renamed.Name = u.Name
		t.next.Streams.put(stream.ID, &renamed)
	case topic != nil:
		updated := *topic
		if u.Name != "" && u.Name != topic.Name {
			if stream.Topics.hasName(u.Name) {
				return wire.StatusTopicExists
			}
			updated.Name = u.Name
		}
		updated.Options = topic.Options.With(u.Options)
		t.putTopic(&updated)
	}
	return wire.StatusOK
}

func (r *Resize) apply(t *transaction) wire.Status {
	topic, status := t.next.findTopic(r.Target)
	if status != wire.StatusOK {
		return status
	}
	resized, count := *topic, len(topic.Partitions)+r.By
	switch {
	case topic.Options.FixedPartitions():
		return wire.StatusPartitionsFixed
	case count < 0:
		return wire.StatusInvalidPartitionCount
	case r.By < 0:
		t.bury(topic, count)
		resized.Partitions = topic.Partitions[:count]
		t.next.PartitionCount += r.By
	case !t.next.hasRoomForOwners(r.By * len(topic.Groups)):
		return wire.StatusPartitionLimit
	default:
		if status := t.roomFor(r.By); status != wire.StatusOK {
			return status
		}
		t.addPartitions(&resized, r.By, t.newIncarnation(), r.Down)
	}
	resized.EarlierCounts = topic.countsSoFar()
	resized.Groups = slices.Clone(topic.Groups)
	for i, group := range topic.Groups {
		resized.Groups[i] = t.successor(group)
		resized.Groups[i].rebalance(count, t.outcome.Op)
	}
	t.putTopic(&resized)
	return wire.StatusOK
}

func (t *Topic) countsSoFar() []uint32 {
	const most = 8
	now := uint32(len(t.Partitions))
	if now == 0 {
		return nil // no receipt is left
	}
	counts := slices.DeleteFunc(slices.Clone(t.EarlierCounts), func(count uint32) bool { return count == now })
	return append(counts[max(len(counts)+1-most, 0):], now)
}

// topicsOf returns the topic that a target names, or all in its stream.
func (t *transaction) topicsOf(target Target) ([]*Topic, wire.Status) {
	stream, topic, status := t.next.Find(target)
	switch {
	case status != wire.StatusOK:
		return nil, status
	case topic != nil:
		return []*Topic{topic}, status
	}
	return slices.Collect(stream.Topics.All()), status
}

func (target *Target) delete(t *transaction) wire.Status {
	topics, status := t.topicsOf(*target)
	for _, topic := range topics {
		t.bury(topic, 0)
		t.next.PartitionCount -= len(topic.Partitions)
		t.next.GroupCount -= len(topic.Groups)
		t.superseded = append(t.superseded, topic.Groups...)
	}
	switch {
	case status != wire.StatusOK:
	case target.TopicIncarnation == 0:
		t.next.Streams.put(target.Stream, nil)
	default:
		t.replaceTopic(*target, nil)
	}
	return status
}

func (target *Target) purge(t *transaction) wire.Status {
	if status := t.roomFor(0); status != wire.StatusOK {
		return status
	}
	topics, status := t.topicsOf(*target)
	for _, topic := range topics {
		t.bury(topic, 0)
		// Clients tell partitions apart by incarnation and id, so each topic gets its own.
		purged, incarnation := *topic, t.newIncarnation()
		purged.Partitions, purged.EarlierCounts = slices.Clone(topic.Partitions), nil
		for i := range purged.Partitions {
			purged.Partitions[i].Incarnation = incarnation
			if old := purged.Partitions[i].Placement; old != nil {
				purged.Partitions[i].Placement = &Placement{Replicas: old.Replicas, Created: t.outcome.Op}
			}
		}
		t.putTopic(&purged)
	}
	return status
}

type tombstones []Tombstone

func (gone tombstones) forget(t *transaction) wire.Status {
	isGone := make(map[Tombstone]bool, len(gone))
	for _, dead := range gone {
		isGone[dead] = true
	}
	t.next.Dead = slices.DeleteFunc(slices.Clone(t.next.Dead), func(dead Tombstone) bool { return isGone[dead] })
	t.next.LayoutOp = t.outcome.Op
	return wire.StatusOK
}
