package wire

import "strconv"

// Identifier names a stream, topic, group, consumer or user: by Name, or by ID
// if Name is empty.
type Identifier struct {
	ID   uint32 `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
}

func (id Identifier) String() string {
	if id.Name != "" {
		return id.Name
	}
	return strconv.FormatUint(uint64(id.ID), 10)
}

func (id *Identifier) code(c *coder) {
	const byNumber, byName = 1, 2
	kind := uint8(byNumber)
	if id.Name != "" {
		kind = byName
	}
	c.u8(&kind)
	if kind == byName {
		c.name(&id.Name)
		return
	}
	c.require(kind == byNumber && c.length8(4) == 4)
	c.u32(&id.ID)
}

// TopicRef names a topic.
type TopicRef struct {
	Stream Identifier `json:"stream"`
	Topic  Identifier `json:"topic"`
}

// Target returns the topic that a request is about.
func (r *TopicRef) Target() TopicRef { return *r }

func (r *TopicRef) code(c *coder) {
	r.Stream.code(c)
	r.Topic.code(c)
}

// PartitionRef names a partition.
type PartitionRef struct {
	TopicRef
	Partition uint32
}

func (r *PartitionRef) code(c *coder) {
	r.TopicRef.code(c)
	c.u32(&r.Partition)
}

// ConsumerKind says whose stored offset a request means.
type ConsumerKind uint8

// The kinds of consumer. ConsumerExternalGroup is 0.12 only.
const (
	ConsumerSingle ConsumerKind = iota + 1
	ConsumerGroup
	ConsumerExternalGroup
)

// Consumer names the owner of a stored offset.
type Consumer struct {
	Kind ConsumerKind
	ID   Identifier
}

func (r *Consumer) code(c *coder) {
	c.u8((*uint8)(&r.Kind))
	c.require(r.Kind == ConsumerSingle || r.Kind == ConsumerGroup || r.Kind == ConsumerExternalGroup && c.native())
	r.ID.code(c)
}
