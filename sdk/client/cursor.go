package client

import (
	"cmp"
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
	// notBefore hides messages until one is that recent, for a start in the future.
	notBefore time.Time
	// uncommitted is set if next-1 has been returned, but not stored.
	uncommitted bool
	// oversized is set if the next message needs a poll of its own.
	oversized bool
	// end is the newest offset at the first read that found messages.
	end             uint64
	knowsEnd, ended bool
}

// advance moves past the messages read, and returns those to deliver.
func (cur *cursor) advance(read []Message, newest uint64) []Message {
	if len(read) == 0 {
		return read
	}
	if !cur.knowsEnd {
		cur.end, cur.knowsEnd = newest, true
	}
	cur.next = read[len(read)-1].Offset + 1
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

func (c *Consumer) cursor(partition uint32) *cursor {
	i, found := slices.BinarySearchFunc(c.cursors, partition, func(cur *cursor, id uint32) int { return cmp.Compare(cur.partition, id) })
	if !found {
		return nil
	}
	return c.cursors[i]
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
	slices.SortFunc(cursors, func(a, b *cursor) int { return cmp.Compare(a.partition, b.partition) })
	c.cursors, c.stale = cursors, false
	return nil
}

// seek turns the configured start into an offset, as a fetch needs.
func (c *Consumer) seek(ctx context.Context, cur *cursor) error {
	switch from := c.config.From; from.kind {
	case wire.FromOffset:
		cur.next = from.value
	case wire.FromNext:
		r, ref := request{command: wire.CommandGetOffset, incarnation: cur.incarnation}, offsetRef(c.ref(cur), singleConsumer(c.config.Name))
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
		} else if from.kind == wire.FromTime {
			// Not one further, as 0 may mean empty. notBefore hides the message.
			cur.next = c.result.CurrentOffset
		}
	}
	return nil
}

// pollOne reads one message, of any size, into c.result.
func (c *Consumer) pollOne(ctx context.Context, cur *cursor, from Position) error {
	if err := c.result.prepare(c.ref(cur), PollRequest{From: from, Consumer: c.config.Name, MaxMessages: 1}); err != nil {
		return err
	}
	c.result.request.incarnation = cur.incarnation
	payload, err := c.client.do(ctx, &c.result.request)
	if err != nil {
		return err
	}
	return c.result.fill(cur.partition, payload)
}
