package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// cursor is a consumer's place in one incarnation of a partition.
type cursor struct {
	partition   uint32
	incarnation uint64
	next        uint64
	// afterStored stands in for next until a group's first messages arrive. They
	// also tell the owner's generation; until then 0 means the current one.
	afterStored bool
	generation  uint64
	// moved is the refusal after which the cursor must be replaced.
	moved wire.Status
	// notBefore hides messages until one is that recent, for a start in the future.
	notBefore time.Time
	// uncommitted is set if next-1 has been returned, but not stored.
	uncommitted bool
	// oversized is set if the next message needs a poll of its own.
	oversized bool
	// end is the newest offset at the first read that found messages.
	end             uint64
	knowsEnd, ended bool

	// The rest is for a cluster. leader holds if routed is set, and a busy cursor
	// is part of a fetch or a search.
	leader       uint8
	routed, busy bool
	hadTurn      int
	retry        backoff
	retryAt      time.Time
}

func (cur *cursor) position() Position {
	if cur.afterStored {
		return AfterStored()
	}
	return AtOffset(cur.next)
}

// advance moves past the messages read, and returns those to deliver.
func (cur *cursor) advance(read []Message, newest, generation uint64) []Message {
	if len(read) == 0 {
		return read
	}
	if !cur.knowsEnd {
		cur.end, cur.knowsEnd = newest, true
	}
	cur.next = read[len(read)-1].Offset + 1
	cur.afterStored, cur.generation = false, generation
	cur.ended = cur.next > cur.end
	if !cur.notBefore.IsZero() {
		first := slices.IndexFunc(read, func(m Message) bool { return !m.Time.Before(cur.notBefore) })
		if first < 0 {
			return read[:0]
		}
		read, cur.notBefore = slices.Delete(read, 0, first), time.Time{}
	}
	cur.uncommitted = true
	return read
}

// refresh matches the cursors to the topic as it is now. A partition that is
// new, or has a new incarnation, is read from offset 0.
func (c *Consumer) refresh(ctx context.Context) error {
	topic, err := c.client.Topic(ctx, c.config.Stream, c.config.Topic)
	if err != nil {
		return err
	}
	var cursors []*cursor
	for _, partition := range topic.Partitions {
		if _, chosen := slices.BinarySearch(c.config.Partitions, partition.ID); !chosen && len(c.config.Partitions) > 0 {
			continue
		}
		c.client.observe(partition.Fence.MetadataOp)
		cur := c.cursor(partition.ID)
		if cur == nil || cur.incarnation != partition.Fence.Incarnation {
			cur = &cursor{partition: partition.ID, incarnation: partition.Fence.Incarnation}
			if from := c.config.From; from.kind == wire.FromTime {
				cur.notBefore = time.UnixMicro(int64(from.value))
			}
		}
		cursors = append(cursors, cur)
	}
	if len(cursors) < max(len(c.config.Partitions), 1) {
		return fmt.Errorf("%w: the topic has %d, numbered from 0", wire.StatusPartitionNotFound, len(topic.Partitions))
	}
	for _, cur := range cursors {
		cur.moved = wire.StatusOK
	}
	c.setCursors(cursors)
	c.refreshed = time.Now()
	return nil
}

// seek turns the configured start into an offset, as a fetch needs.
func (c *Consumer) seek(ctx context.Context, cur *cursor) error {
	switch from := c.config.From; from.kind {
	case wire.FromOffset:
		cur.next = from.value
	case wire.FromNext:
		r, ref := request{command: wire.CommandGetOffset, incarnation: cur.incarnation}, offsetRef(c.ref(cur), c.owner)
		if err := r.encode(&ref); err != nil {
			return err
		}
		payload, err := c.client.do(ctx, &r)
		if err != nil || len(payload) == 0 {
			return err
		}
		var stored wire.StoredOffset
		if err := decode(payload, &stored); err != nil {
			return err
		}
		cur.next = stored.Offset + 1
	case wire.FromLast, wire.FromTime:
		if err := c.pollOne(ctx, cur, from); err != nil {
			return err
		}
		if len(c.result.Messages) > 0 {
			cur.next = c.result.Messages[0].Offset
		} else {
			// Not one further, as 0 may mean empty. notBefore hides the message, or
			// else a trim or a repair has taken it.
			cur.next = c.result.CurrentOffset
		}
	}
	return nil
}
