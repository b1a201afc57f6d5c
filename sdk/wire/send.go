package wire

import "github.com/OneOfOne/xxhash"

// PartitioningKind says who picks a send's partition.
type PartitioningKind uint8

// The ways to pick a partition.
const (
	PartitionBalanced PartitioningKind = iota + 1
	PartitionByID
	PartitionByKey
)

// Partitioning picks the partition of a send.
type Partitioning struct {
	Kind PartitioningKind
	ID   uint32
	Key  []byte
}

func (p *Partitioning) code(c *coder) {
	c.u8((*uint8)(&p.Kind))
	switch p.Kind {
	case PartitionBalanced:
		c.require(c.length8(0) == 0)
	case PartitionByID:
		c.require(c.length8(4) == 4)
		c.u32(&p.ID)
	case PartitionByKey:
		c.bytes8(&p.Key)
		c.require(len(p.Key) > 0)
	default:
		c.fail(StatusInvalidCommand)
	}
}

// PartitionOfKey returns which of count partitions every client and broker
// picks for key. count must not be 0.
func PartitionOfKey(key []byte, count uint32) uint32 { return xxhash.Checksum32(key) % count }

// Send appends one batch to one partition.
type Send struct {
	TopicRef
	Partitioning Partitioning
	Count        uint32
	// Batch runs to the end of the body, so a sender may leave it nil and
	// write it after the encoded fields, without a copy.
	Batch []byte
}

func (s *Send) code(c *coder) {
	c.sized(func() {
		s.TopicRef.code(c)
		s.Partitioning.code(c)
		c.u32(&s.Count)
	})
	c.rest(&s.Batch)
}

// KeyedSend is a send that is stored once for each user and Key, whichever
// session repeats it. A balanced one picks its partition by the Key. A zero
// incarnation in its header means the current one.
type KeyedSend struct {
	Key string
	// Digest stands for the content. Another one under the same Key gets StatusKeyReused.
	Digest uint64
	Send
}

func (s *KeyedSend) code(c *coder) {
	c.name(&s.Key)
	c.u64(&s.Digest)
	s.Send.code(c)
}

// Confirmation says where a batch was stored.
type Confirmation struct {
	Stream, Topic, Partition uint32
	BaseOffset               uint64
}

func (r *Confirmation) code(c *coder) {
	c.u32(&r.Stream)
	c.u32(&r.Topic)
	c.u32(&r.Partition)
	c.u64(&r.BaseOffset)
}

// Sent answers a send. Galgo always gives one confirmation.
type Sent []Confirmation

func (s *Sent) code(c *coder) { counted(c, (*[]Confirmation)(s)) }

// Flush asks that a partition's messages be on the disk, if Sync is set, or
// else with the operating system. It is 0.11 only.
type Flush struct {
	PartitionRef
	Sync bool
}

func (f *Flush) code(c *coder) {
	f.PartitionRef.code(c)
	c.bool(&f.Sync)
}
