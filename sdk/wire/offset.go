package wire

// OffsetRef names a consumer's place in a partition.
type OffsetRef struct {
	Consumer Consumer
	TopicRef
	// HasPartition is false if the request leaves the partition to the broker.
	HasPartition bool
	Partition    uint32
}

func (r *OffsetRef) code(c *coder) {
	r.Consumer.code(c)
	r.TopicRef.code(c)
	present := c.flag(r.HasPartition)
	c.u32(&r.Partition)
	if c.decoding {
		if r.HasPartition = present; !present {
			r.Partition = 0
		}
	}
}

// StoreOffset records the last message that a consumer has dealt with.
type StoreOffset struct {
	OffsetRef
	Offset uint64
	// Quorum is false if the client would settle for a weaker acknowledgement.
	Quorum bool
}

func (r *StoreOffset) code(c *coder) {
	r.OffsetRef.code(c)
	c.u64(&r.Offset)
	c.ack(&r.Quorum)
}

// DeleteOffset forgets a consumer's place.
type DeleteOffset struct {
	OffsetRef
	Quorum bool
}

func (r *DeleteOffset) code(c *coder) {
	r.OffsetRef.code(c)
	c.ack(&r.Quorum)
}

func (c *coder) ack(quorum *bool) {
	c.require(!c.decoding || len(c.buf) > 0 && c.buf[0] <= 1)
	c.bool(quorum)
}

// StoredOffset answers CommandGetOffset, if the consumer has one.
type StoredOffset struct {
	Partition     uint32
	CurrentOffset uint64
	Offset        uint64
}

func (r *StoredOffset) code(c *coder) {
	c.u32(&r.Partition)
	c.u64(&r.CurrentOffset)
	c.u64(&r.Offset)
}
