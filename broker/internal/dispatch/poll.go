package dispatch

import (
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// The broker's own bounds on a read, whatever it asks for.
const (
	maxWait = 30 * time.Second
	// maxReplyBytes is below the 10 MB that Iggy's clients accept on every transport.
	maxReplyBytes = 8 << 20
)

// polledSize is the most that the fields before a poll's batches take.
const polledSize = 40

func poll(r *Request, body *wire.Poll) error {
	return r.pollOne(body, reading{maxBytes: maxReplyBytes})
}

func longPoll(r *Request, body *wire.LongPoll) error {
	if err := r.allowCancel(); err != nil {
		return err
	}
	defer r.disallowCancel()
	return r.pollOne(&body.Poll, reading{minCount: body.MinCount, maxBytes: int(min(body.MaxBytes, maxReplyBytes)), wait: waitOf(body.WaitMicros)})
}

func waitOf(micros uint64) time.Duration { return min(time.Duration(micros)*time.Microsecond, maxWait) }

func (r *Request) pollOne(body *wire.Poll, read reading) error {
	if body.Consumer.Kind == wire.ConsumerGroup && !body.HasPartition {
		return wire.StatusInvalidCommand
	}
	read.consumer, read.count, read.autoCommit = body.Consumer, body.Count, body.AutoCommit
	read.maxBytes, read.oversizedAlone = read.maxBytes-polledSize, true
	r.addSource(wire.FetchTarget{
		Partition: body.Partition, Strategy: body.Strategy, MaxBytes: uint32(read.maxBytes),
		Incarnation: r.Header.Fence.Incarnation, OwnerGeneration: r.Header.Fence.OwnerGeneration,
	})
	if err := r.read(&read); err != nil {
		return err
	}
	s := &r.sources[0]
	if s.err != nil {
		return s.err
	}
	r.polled = wire.Polled{Partition: s.Partition, CurrentOffset: currentOffset(&s.plan), Count: s.batches.Count, Fence: r.fenceOf(s)}
	return r.respond(&r.polled)
}

func (r *Request) fenceOf(s *source) wire.Fence {
	return wire.Fence{Incarnation: s.plan.Key.Incarnation, OwnerGeneration: s.OwnerGeneration, MetadataOp: r.caller.Catalog.Position()}
}

func fetch(r *Request, body *wire.Fetch) error {
	if err := r.allowCancel(); err != nil {
		return err
	}
	defer r.disallowCancel()
	for _, target := range body.Targets {
		r.addSource(target)
	}
	err := r.read(&reading{
		consumer: body.Consumer, count: body.Count, minCount: body.MinCount, autoCommit: body.AutoCommit,
		maxBytes: int(min(body.MaxBytes, maxReplyBytes)), wait: waitOf(body.WaitMicros),
	})
	if err != nil {
		return err
	}
	var fetched wire.Fetched
	for i := range r.sources {
		switch s := &r.sources[i]; {
		case r.forwarded && isAny(s.err, wire.StatusNotPrimary):
			fetched.Sections = append(fetched.Sections, wire.FetchSection{Partition: s.Partition, Status: wire.StatusNotAccepted})
		case s.err != nil:
			fetched.Sections = append(fetched.Sections, wire.FetchSection{Partition: s.Partition, Status: r.statusOf(s.err)})
		case s.batches.Count > 0 || s.Strategy.Kind == wire.FromNext:
			fetched.Sections = append(fetched.Sections, wire.FetchSection{
				Partition: s.Partition, CurrentOffset: currentOffset(&s.plan), Count: s.batches.Count,
				Fence: r.fenceOf(s), NextOffset: s.batches.Next, Length: uint32(s.batches.Bytes),
			})
		}
	}
	return r.respond(&fetched)
}
