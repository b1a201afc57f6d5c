package catalog

import (
	"iter"

	"github.com/galgo-mq/galgo/broker/internal/options"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// View is the streams at one position of the catalog. Nothing in it changes.
type View struct {
	Streams Table[*Stream] `json:"streams"`
	// Dead lists the partitions whose data is still to be deleted.
	Dead           []Tombstone `json:"tombstones"`
	PartitionCount int         `json:"partition_count"`
	GroupCount     int         `json:"group_count"`
	// LastIncarnation is the highest that was ever given.
	LastIncarnation uint64 `json:"last_incarnation"`
	// LayoutOp is the last command that changed partitions, tombstones or members.
	LayoutOp uint64 `json:"layout_op"`
	// ClusterID is empty until something has needed it.
	ClusterID string `json:"cluster_id,omitempty"`
	// Roster is nil on a single node, and until a cluster has been founded. It
	// is replaced whenever the placement of an existing partition is.
	Roster *Roster `json:"roster,omitempty"`

	// self names this node of a cluster.
	self string
}

// Stream is a named set of topics.
type Stream struct {
	ID          uint32        `json:"id"`
	Name        string        `json:"name"`
	Incarnation uint64        `json:"incarnation"`
	CreatedAt   uint64        `json:"created_at"`
	Topics      Table[*Topic] `json:"topics"`
}

// Topic is a named set of partitions. Its own incarnation outlasts a purge.
type Topic struct {
	Target
	Name       string         `json:"name"`
	CreatedAt  uint64         `json:"created_at"`
	Options    options.Values `json:"options"`
	Partitions []Partition    `json:"partitions"`
	// EarlierCounts are the last few numbers of partitions that it has had since
	// any purge. A send that is repeated after a resize is looked for by them.
	EarlierCounts []uint32 `json:"earlier_counts,omitempty"`
	// Groups are in order of id, and NextGroup keeps an id from being used again.
	Groups    []*Group `json:"groups,omitempty"`
	NextGroup uint32   `json:"next_group,omitempty"`
}

// Partition is one log of a topic.
type Partition struct {
	Incarnation uint64 `json:"incarnation"`
	CreatedAt   uint64 `json:"created_at"`
	// Placement is nil on a single node.
	Placement *Placement `json:"placement,omitempty"`
}

// Tombstone names the data of a partition that was deleted or purged.
type Tombstone struct {
	Stream      uint32 `json:"stream"`
	Topic       uint32 `json:"topic"`
	Partition   uint32 `json:"partition"`
	Incarnation uint64 `json:"incarnation"`
}

func (s *Stream) name() string { return s.Name }
func (t *Topic) name() string  { return t.Name }

// Target names the stream in a command.
func (s *Stream) Target() Target { return Target{Stream: s.ID, StreamIncarnation: s.Incarnation} }

// Key names a partition of the topic, which must exist, to the kernel.
func (t *Topic) Key(partition uint32) core.Key {
	return core.Key{Stream: t.Stream, Topic: t.Topic, Partition: partition, Incarnation: t.Partitions[partition].Incarnation}
}

// Has says whether the topic has that partition.
func (t *Topic) Has(partition uint32) bool { return uint64(partition) < uint64(len(t.Partitions)) }

// Share returns how many bytes each partition may keep.
func (t *Topic) Share() uint64 {
	return uint64(t.Options.MaxSize()) / uint64(max(len(t.Partitions), 1))
}

// Find returns what a target names: a stream, and a topic unless that is nil.
func (v *View) Find(target Target) (*Stream, *Topic, wire.Status) {
	stream := v.Streams.ByID(target.Stream)
	if stream == nil || stream.Incarnation != target.StreamIncarnation {
		return nil, nil, wire.StatusStreamNotFound
	}
	if target.TopicIncarnation == 0 {
		return stream, nil, wire.StatusOK
	}
	topic := stream.Topics.ByID(target.Topic)
	if topic == nil || topic.Target != target {
		return nil, nil, wire.StatusTopicNotFound
	}
	return stream, topic, wire.StatusOK
}

// findTopic is Find for a target that must name a topic.
func (v *View) findTopic(target Target) (*Topic, wire.Status) {
	_, topic, status := v.Find(target)
	if status == wire.StatusOK && topic == nil {
		return nil, wire.StatusTopicNotFound
	}
	return topic, status
}

// PathOf returns one of the view's topics as STREAM/TOPIC.
func (v *View) PathOf(topic *Topic) string {
	return v.Streams.ByID(topic.Stream).Name + "/" + topic.Name
}

// Topics yields every topic, in order of stream and topic id.
func (v *View) Topics() iter.Seq[*Topic] {
	return func(yield func(*Topic) bool) {
		for stream := range v.Streams.All() {
			for topic := range stream.Topics.All() {
				if !yield(topic) {
					return
				}
			}
		}
	}
}

// Groups yields every group, with its topic.
func (v *View) Groups() iter.Seq2[*Topic, *Group] {
	return func(yield func(*Topic, *Group) bool) {
		if v.GroupCount == 0 {
			return
		}
		for topic := range v.Topics() {
			for _, group := range topic.Groups {
				if !yield(topic, group) {
					return
				}
			}
		}
	}
}

// frozen returns a copy that keeps no transaction alive.
func (v View) frozen() *View { return &v }

// Revision implements [core.Assignment].
func (v *View) Revision() uint64 { return v.LayoutOp }

// Incarnation implements [core.Assignment].
func (v *View) Incarnation(key core.Key) uint64 {
	if stream := v.Streams.ByID(key.Stream); stream != nil {
		if topic := stream.Topics.ByID(key.Topic); topic != nil && topic.Has(key.Partition) {
			return topic.Partitions[key.Partition].Incarnation
		}
	}
	return 0
}

const minSegmentSize = 1 << 20

// Partitions implements [core.Assignment].
func (v *View) Partitions() iter.Seq[core.Spec] {
	return func(yield func(core.Spec) bool) {
		for topic := range v.Topics() {
			// Whole segments go, so a burst must not put more than the share into one.
			segmentSize := int64(min(topic.Options.SegmentSize(), max(topic.Share()/4, minSegmentSize)))
			for partition := range uint32(len(topic.Partitions)) {
				if !yield(core.Spec{Key: topic.Key(partition), SegmentSize: segmentSize}) {
					return
				}
			}
		}
	}
}

// Tombstones implements [core.Assignment].
func (v *View) Tombstones() iter.Seq[core.Key] {
	return func(yield func(core.Key) bool) {
		for _, dead := range v.Dead {
			if !yield(core.Key(dead)) {
				return
			}
		}
	}
}
