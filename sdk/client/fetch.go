package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	fetchWait       = 10 * time.Second
	maxFetchTargets = 1000
	// sharedFetchWait is the wait when partitions take turns in the fetch.
	sharedFetchWait = 100 * time.Millisecond
)

// partitionRefusal is a status that concerns one partition of a read.
type partitionRefusal struct {
	partition uint32
	status    wire.Status
}

func (r partitionRefusal) Error() string {
	return fmt.Sprintf("partition %d: %v", r.partition, r.status)
}
func (r partitionRefusal) Unwrap() error { return r.status }

// isMoved says whether a cursor's partition has been purged, or has gone.
func isMoved(err error) bool {
	return isAny(err, wire.StatusWrongIncarnation, wire.StatusPartitionNotFound)
}

// read makes one request for messages, which it leaves in c.result. It may find
// some and fail too.
func (c *Consumer) read(ctx context.Context) error {
	if c.stale {
		if err := c.refresh(ctx); err != nil {
			return err
		}
	}
	if i := slices.IndexFunc(c.cursors, func(cur *cursor) bool { return cur.oversized }); i >= 0 {
		return c.readOversized(ctx, c.cursors[i])
	}
	r := &c.result.request
	if err := c.prepareFetch(r); err != nil || len(c.targets) == 0 {
		return err
	}
	payload, err := c.client.do(ctx, r)
	if err != nil {
		return err
	}
	var fetched wire.Fetched
	if err := decode(payload, &fetched); err != nil {
		return err
	}
	return c.accept(&fetched)
}

func (c *Consumer) readOversized(ctx context.Context, cur *cursor) error {
	err := c.pollOne(ctx, cur, AtOffset(cur.next))
	if isMoved(err) {
		c.stale = true
		err = partitionRefusal{cur.partition, wire.StatusWrongIncarnation}
	}
	cur.oversized = false
	c.result.Messages = cur.advance(c.result.Messages, c.result.CurrentOffset)
	return err
}

// prepareFetch lets the partitions lead in turn, so that a busy one starves no other.
func (c *Consumer) prepareFetch(r *request) error {
	wait := fetchWait
	c.targets = c.targets[:0]
	step := 1
	for i := range c.cursors {
		if len(c.targets) == maxFetchTargets {
			wait, step = sharedFetchWait, i
			break
		}
		if cur := c.cursors[(c.turn+i)%len(c.cursors)]; !cur.ended || !c.config.StopAtEnd {
			c.targets = append(c.targets, wire.FetchTarget{
				Partition:   cur.partition,
				Strategy:    AtOffset(cur.next).strategy(),
				MaxBytes:    c.maxBytes,
				Incarnation: cur.incarnation,
			})
		}
	}
	if c.turn = (c.turn + step) % len(c.cursors); len(c.targets) == 0 {
		return nil
	}
	if c.config.StopAtEnd {
		wait = 0
	}
	*r = request{command: wire.CommandFetch, wait: wait, body: r.body, buffer: r.buffer}
	return r.encode(&wire.Fetch{
		Consumer:      singleConsumer(c.config.Name),
		TopicRef:      c.topic,
		WaitMicros:    uint64(wait.Microseconds()),
		TimeoutMicros: uint64((wait + readTime).Microseconds()),
		MinCount:      1,
		Count:         c.count,
		MaxBytes:      c.maxBytes,
		Targets:       c.targets,
	})
}

// accept takes the messages of each section. Of the refusals, it returns one
// that will not pass in preference to one that will.
func (c *Consumer) accept(fetched *wire.Fetched) (refusal error) {
	batches, quiet := fetched.Batches, true
	for _, section := range fetched.Sections {
		cur := c.cursor(section.Partition)
		if cur == nil {
			return errBadReply
		}
		own := batches[:section.Length]
		batches = batches[section.Length:]
		quiet = quiet && section.Status == wire.StatusOK && section.Count == 0

		switch status := section.Status; status {
		case wire.StatusOK:
			start := len(c.result.Messages)
			all, err := appendMessages(c.result.Messages, cur.partition, own, section.Count)
			if err != nil {
				return err
			}
			c.result.Messages = all[:start+len(cur.advance(all[start:], section.CurrentOffset))]
		case wire.StatusMessageDoesNotFit:
			cur.oversized = true
		default:
			c.stale = c.stale || isMoved(status)
			if refusal == nil || !isPassing(status) && !isMoved(status) {
				refusal = partitionRefusal{cur.partition, status}
			}
		}
	}
	// One empty section proves nothing: the others may have used up the budget.
	if quiet {
		for _, target := range c.targets {
			c.cursor(target.Partition).ended = true
		}
	}
	return refusal
}
