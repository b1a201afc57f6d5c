package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	maxFetchTargets = 1000
	// sharedFetchWait is the wait when partitions take turns in the fetch.
	sharedFetchWait = 100 * time.Millisecond
)

// fetcher reads at a set of cursors in one topic, for a consumer or a group member.
type fetcher struct {
	client          *Client
	topic           wire.TopicRef
	owner           wire.Consumer
	count, maxBytes uint32
	// skipEnded leaves out the cursors that have reached their end.
	skipEnded bool

	cursors []*cursor // by rising partition
	turn    int       // the cursor that leads the next fetch
	result  Polled
	targets []wire.FetchTarget
	spread  spread
}

// partitionRefusal is a status that concerns one partition of a read.
type partitionRefusal struct {
	partition uint32
	status    wire.Status
}

func (r partitionRefusal) Error() string {
	return fmt.Sprintf("partition %d: %v", r.partition, r.status)
}
func (r partitionRefusal) Unwrap() error { return r.status }

// isMoved says whether a cursor's partition has been purged, has gone, or has
// changed hands.
func isMoved(err error) bool {
	return isAny(err, wire.StatusWrongIncarnation, wire.StatusPartitionNotFound, wire.StatusPartitionNotOwned)
}

func (f *fetcher) ref(cur *cursor) wire.PartitionRef {
	return wire.PartitionRef{TopicRef: f.topic, Partition: cur.partition}
}

func (f *fetcher) cursor(partition uint32) *cursor {
	i, found := slices.BinarySearchFunc(f.cursors, partition, func(cur *cursor, id uint32) int { return cmp.Compare(cur.partition, id) })
	if !found {
		return nil
	}
	return f.cursors[i]
}

func (f *fetcher) setCursors(cursors []*cursor) {
	slices.SortFunc(cursors, func(a, b *cursor) int { return cmp.Compare(a.partition, b.partition) })
	f.cursors = cursors
}

func (f *fetcher) anyMoved() bool {
	return slices.ContainsFunc(f.cursors, func(cur *cursor) bool { return cur.moved != wire.StatusOK })
}

// read makes one request for messages, which it leaves in f.result. It may find
// some and fail too. There must be a cursor.
func (f *fetcher) read(ctx context.Context, wait time.Duration) error {
	f.result.Messages = f.result.Messages[:0]
	if i := slices.IndexFunc(f.cursors, func(cur *cursor) bool { return cur.oversized }); i >= 0 {
		return f.readOversized(ctx, f.cursors[i])
	}
	if f.client.routing.Load() {
		return f.readSpread(ctx, wait)
	}
	r := &f.result.request
	if err := f.prepareFetch(r, wait); err != nil || len(f.targets) == 0 {
		return err
	}
	payload, err := f.client.do(ctx, r)
	if err != nil {
		return err
	}
	var fetched wire.Fetched
	if err := decode(payload, &fetched); err != nil {
		return err
	}
	return f.accept(&fetched, f.targets, func(partition uint32) (*cursor, bool) {
		cur := f.cursor(partition)
		return cur, cur != nil
	})
}

func (f *fetcher) readOversized(ctx context.Context, cur *cursor) error {
	err := f.pollOne(ctx, cur, cur.position())
	if isMoved(err) {
		cur.moved = statusOf(err)
		err = partitionRefusal{cur.partition, cur.moved}
	}
	cur.oversized = false
	f.result.Messages = cur.advance(f.result.Messages, f.result.CurrentOffset, f.result.generation)
	return err
}

// pollOne reads one message, of any size, into f.result.
func (f *fetcher) pollOne(ctx context.Context, cur *cursor, from Position) error {
	if err := f.result.prepare(offsetRef(f.ref(cur), f.owner), PollRequest{From: from, MaxMessages: 1}); err != nil {
		return err
	}
	r := &f.result.request
	r.incarnation, r.generation = cur.incarnation, cur.generation
	payload, err := f.client.do(ctx, r)
	if err != nil {
		return err
	}
	return f.result.fill(cur.partition, payload)
}

// prepareFetch lets the partitions lead in turn, so that a busy one starves no other.
func (f *fetcher) prepareFetch(r *request, wait time.Duration) error {
	f.targets = f.targets[:0]
	step := 1
	for i := range f.cursors {
		if len(f.targets) == maxFetchTargets {
			wait, step = min(wait, sharedFetchWait), i
			break
		}
		if cur := f.cursors[(f.turn+i)%len(f.cursors)]; !cur.ended || !f.skipEnded {
			f.targets = append(f.targets, f.target(cur))
		}
	}
	if f.turn = (f.turn + step) % len(f.cursors); len(f.targets) == 0 {
		return nil
	}
	return f.encodeFetch(r, f.targets, wait)
}

func (f *fetcher) target(cur *cursor) wire.FetchTarget {
	return wire.FetchTarget{
		Partition:       cur.partition,
		Strategy:        cur.position().strategy(),
		MaxBytes:        f.maxBytes,
		Incarnation:     cur.incarnation,
		OwnerGeneration: cur.generation,
	}
}

func (f *fetcher) encodeFetch(r *request, targets []wire.FetchTarget, wait time.Duration) error {
	*r = request{command: wire.CommandFetch, wait: wait, body: r.body, buffer: r.buffer}
	return r.encode(&wire.Fetch{
		Consumer:      f.owner,
		TopicRef:      f.topic,
		WaitMicros:    uint64(wait.Microseconds()),
		TimeoutMicros: uint64((wait + readTime).Microseconds()),
		MinCount:      1,
		Count:         f.count,
		MaxBytes:      f.maxBytes,
		Targets:       targets,
	})
}

// accept takes the messages of each section. Of the refusals, it returns one
// that will not pass in preference to one that will. cursorOf gives nil for a
// partition that was asked for, but is no longer wanted.
func (f *fetcher) accept(fetched *wire.Fetched, targets []wire.FetchTarget, cursorOf func(uint32) (cur *cursor, asked bool)) (refusal error) {
	batches, quiet := fetched.Batches, true
	for _, section := range fetched.Sections {
		cur, asked := cursorOf(section.Partition)
		if !asked {
			return errBadReply
		}
		own := batches[:section.Length]
		batches = batches[section.Length:]
		quiet = quiet && section.Status == wire.StatusOK && section.Count == 0
		if cur == nil {
			continue
		}

		switch status := section.Status; status {
		case wire.StatusOK:
			start := len(f.result.Messages)
			all, err := appendMessages(f.result.Messages, cur.partition, own, section.Count)
			if err != nil {
				return err
			}
			f.result.Messages = all[:start+len(cur.advance(all[start:], section.CurrentOffset, section.Fence.OwnerGeneration))]
		case wire.StatusMessageDoesNotFit:
			cur.oversized = true
		default:
			if f.client.doubtLeader(f.ref(cur), status); isMoved(status) {
				cur.moved = status
			}
			if refusal == nil || !isPassing(status) && !isMoved(status) {
				refusal = partitionRefusal{cur.partition, status}
			}
		}
	}
	// One empty section proves nothing: the others may have used up the budget.
	if quiet {
		for _, target := range targets {
			if cur, _ := cursorOf(target.Partition); cur != nil {
				cur.ended = true
			}
		}
	}
	return refusal
}

// storeOffset records offset under cur's fence.
func (f *fetcher) storeOffset(ctx context.Context, cur *cursor, offset uint64) error {
	r := request{command: wire.CommandStoreOffset, incarnation: cur.incarnation, generation: cur.generation}
	err := r.encode(&wire.StoreOffset{OffsetRef: offsetRef(f.ref(cur), f.owner), Offset: offset, Quorum: true})
	if err == nil {
		_, err = f.client.do(ctx, &r)
	}
	if err != nil {
		return r.failure(describe("commit", f.ref(cur)), err)
	}
	return nil
}
