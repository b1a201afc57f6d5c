package wire

import "math"

// CreateStream asks for a new stream.
type CreateStream struct {
	Name    string
	Options []Option
}

func (r *CreateStream) code(c *coder) {
	c.name(&r.Name)
	c.options(&r.Options)
}

// CreateTopic asks for a new topic.
type CreateTopic struct {
	Stream     Identifier
	Partitions uint32
	Name       string
	Options    []Option
}

func (r *CreateTopic) code(c *coder) {
	r.Stream.code(c)
	c.u32(&r.Partitions)
	c.name(&r.Name)
	c.options(&r.Options)
}

// Stream describes a stream.
type Stream struct {
	ID              uint32
	CreatedAt       uint64
	TopicCount      uint32
	Bytes, Messages uint64
	Name            string
	// Options were given at creation, and Derived (0.12 only) were filled in.
	Options, Derived []Option
}

func (s *Stream) code(c *coder) {
	c.u32(&s.ID)
	c.u64(&s.CreatedAt)
	c.u32(&s.TopicCount)
	c.u64(&s.Bytes)
	c.u64(&s.Messages)
	c.name(&s.Name)
	c.options32(&s.Options)
	if c.native() {
		c.options32(&s.Derived)
	}
}

// StreamList describes every stream.
type StreamList []Stream

func (l *StreamList) code(c *coder) { untilEnd(c, (*[]Stream)(l)) }

// StreamDetails describes a stream and its TopicCount topics.
type StreamDetails struct {
	Stream
	Topics []Topic
}

func (d *StreamDetails) code(c *coder) {
	d.Stream.code(c)
	items(c, &d.Topics, uint64(d.TopicCount))
	c.require(len(d.Topics) == int(d.TopicCount))
}

// Topic describes a topic.
type Topic struct {
	ID              uint32
	CreatedAt       uint64
	PartitionCount  uint32
	Bytes, Messages uint64
	Name            string
	// Options were given at creation, and Derived were filled in.
	Options, Derived []Option
}

func (t *Topic) code(c *coder) {
	c.u32(&t.ID)
	c.u64(&t.CreatedAt)
	c.u32(&t.PartitionCount)
	if !c.native() {
		t.codeRepeatedOptions(c)
	}
	c.u64(&t.Bytes)
	c.u64(&t.Messages)
	c.name(&t.Name)
	c.options32(&t.Options)
	c.options32(&t.Derived)
}

// codeRepeatedOptions codes the three options that 0.11 also has as fields.
func (t *Topic) codeRepeatedOptions(c *coder) {
	const none, gzip = 1, 2
	expiry, compression, maxSize := uint64(math.MaxUint64), uint8(none), uint64(math.MaxUint64)
	for _, options := range [][]Option{t.Derived, t.Options} {
		for _, option := range options {
			switch value := option.Value.Bytes; {
			case option.Key == "message_expiry" && option.Value.Kind == KindUint64 && len(value) == 8:
				expiry = le.Uint64(value)
			case option.Key == "max_topic_size" && option.Value.Kind == KindUint64 && len(value) == 8:
				maxSize = le.Uint64(value)
			case option.Key == "compression_algorithm" && string(value) == "gzip":
				compression = gzip
			}
		}
	}
	c.u64(&expiry)
	c.u8(&compression)
	c.u64(&maxSize)
}

// TopicList describes the topics of a stream.
type TopicList []Topic

func (l *TopicList) code(c *coder) { counted(c, (*[]Topic)(l)) }

// TopicDetails describes a topic and its PartitionCount partitions.
type TopicDetails struct {
	Topic
	Partitions []Partition
}

func (d *TopicDetails) code(c *coder) {
	d.Topic.code(c)
	items(c, &d.Partitions, uint64(d.PartitionCount))
	c.require(len(d.Partitions) == int(d.PartitionCount))
}

// Partition describes a partition.
type Partition struct {
	ID        uint32
	CreatedAt uint64
	Segments  uint32
	// CurrentOffset is the offset of the newest message, and 0 if there is none.
	CurrentOffset   uint64
	Bytes, Messages uint64
	// Fence and the replica ids are 0.12 only.
	Fence           Fence
	Members, InSync []uint8
}

func (p *Partition) code(c *coder) {
	c.u32(&p.ID)
	c.u64(&p.CreatedAt)
	c.u32(&p.Segments)
	c.u64(&p.CurrentOffset)
	c.u64(&p.Bytes)
	c.u64(&p.Messages)
	if c.native() {
		p.Fence.code(c)
		c.bytes8(&p.Members)
		c.bytes8(&p.InSync)
	}
}
