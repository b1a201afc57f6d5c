package client

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	defaultMaxMessages = 10_000
	defaultMaxBytes    = 1 << 20
	// The protocol's bounds.
	minReadBytes = 344
	maxReadWait  = 600 * time.Second
	// readTime is what the broker gets for a read beyond its wait.
	readTime = 10 * time.Second
)

// PollRequest says what [Partition.Poll] reads.
type PollRequest struct {
	From Position
	// Consumer is whose stored offset [AfterStored] means.
	Consumer string
	// MaxMessages defaults to 10,000.
	MaxMessages int
	// MaxBytes defaults to 1 MiB. It counts 48 bytes of header for each message
	// and 256 for each batch. A larger first message comes alone.
	MaxBytes int
	// Wait is how long to wait for a first message. A broker may shorten it.
	Wait time.Duration
}

// Polled receives the result of a poll. Passing the same one again reuses its
// memory, and overwrites the messages.
type Polled struct {
	Messages []Message
	// CurrentOffset is that of the partition's newest message, and 0 if there is none.
	CurrentOffset uint64

	request    request
	generation uint64
}

// Poll reads messages into result. Finding none is not an error.
func (p *Partition) Poll(ctx context.Context, what PollRequest, result *Polled) error {
	if err := p.poll(ctx, what, result); err != nil {
		return rejected(describe("poll", p.ref), err)
	}
	return nil
}

func (p *Partition) poll(ctx context.Context, what PollRequest, result *Polled) error {
	result.Messages = result.Messages[:0]
	err := p.invalid
	if what.From.kind == wire.FromNext || what.Consumer != "" {
		err = p.checkConsumer(what.Consumer)
	}
	if err == nil {
		err = result.prepare(offsetRef(p.ref, singleConsumer(what.Consumer)), what)
	}
	if err != nil {
		return err
	}
	payload, err := p.do(ctx, &result.request, &p.readRoute, what.From.kind != wire.FromOffset)
	if err != nil {
		return err
	}
	return result.fill(p.ref.Partition, payload)
}

func (p *Polled) prepare(ref wire.OffsetRef, what PollRequest) error {
	count, maxBytes, err := readLimits(what.MaxMessages, what.MaxBytes)
	if err != nil {
		return err
	}
	wait := min(max(what.Wait, 0), maxReadWait)
	p.request = request{command: wire.CommandLongPoll, wait: wait, body: p.request.body, buffer: p.request.buffer}
	return p.request.encode(&wire.LongPoll{
		Poll:          wire.Poll{OffsetRef: ref, Strategy: what.From.strategy(), Count: count},
		WaitMicros:    uint64(wait.Microseconds()),
		TimeoutMicros: uint64((wait + readTime).Microseconds()),
		MinCount:      1,
		MaxBytes:      maxBytes,
	})
}

func (p *Polled) fill(partition uint32, payload []byte) error {
	var reply wire.Polled
	err := decode(payload, &reply)
	if err == nil {
		p.CurrentOffset, p.generation = reply.CurrentOffset, reply.Fence.OwnerGeneration
		p.Messages, err = appendMessages(p.Messages[:0], partition, reply.Batches, reply.Count)
	}
	return err
}

func readLimits(messages, bytes int) (count, maxBytes uint32, err error) {
	if messages < 0 || bytes < 0 {
		return 0, 0, errors.New("MaxMessages and MaxBytes must not be negative")
	}
	count = uint32(min(cmp.Or(messages, defaultMaxMessages), math.MaxInt32))
	maxBytes = uint32(min(max(cmp.Or(bytes, defaultMaxBytes), minReadBytes), wire.MaxPayloadSize))
	return count, maxBytes, nil
}
