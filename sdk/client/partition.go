package client

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Partition is direct access to one partition: each call is one request, written
// by the calling goroutine. It is safe for concurrent use. Keep it between
// calls, as it remembers the partition's route.
//
// Offsets start again at 0 after a purge. So the first call after one that
// relies on an offset (Poll from [AtOffset], or StoreOffset) fails with
// wire.StatusWrongIncarnation, and later calls see the new history.
type Partition struct {
	client  *Client
	ref     wire.PartitionRef
	invalid error
	// Sends have a route of their own, so that they cannot hide a purge from reads.
	sendRoute, readRoute atomic.Pointer[wire.Route]
}

// Partition returns a handle on a partition. It does not check that it exists.
func (c *Client) Partition(stream, topic string, id uint32) *Partition {
	ref, err := topicRef(stream, topic)
	return &Partition{client: c, ref: wire.PartitionRef{TopicRef: ref, Partition: id}, invalid: err}
}

// Send stores a batch and returns the offset of its first message. Retries
// within the session cannot double it. If the session ends while it is in
// doubt, Send fails with [ErrOutcomeUnknown], where a [Producer] would carry on.
func (p *Partition) Send(ctx context.Context, b *Batch) (uint64, error) {
	err := p.invalid
	if err == nil && b.count == 0 {
		err = errors.New("the batch is empty")
	}
	if err == nil {
		err = b.prepare(p.ref, nil)
	}
	if err != nil {
		return 0, rejected(describe("send to", p.ref), err)
	}
	payload, err := p.do(ctx, &b.request, &p.sendRoute, true)
	if err != nil {
		return 0, b.request.failure(describe("send to", p.ref), err)
	}
	offset, err := baseOffset(payload)
	if err != nil {
		return 0, &failure{action: describe("send to", p.ref), unknown: true, cause: err}
	}
	return offset, nil
}

func (p *Partition) checkConsumer(name string) error {
	if p.invalid != nil {
		return p.invalid
	}
	return checkName("consumer", name)
}

// do runs r under the cached route's fence. If the partition has been purged
// since, it starts over in the new history when follow is set.
func (p *Partition) do(ctx context.Context, r *request, cached *atomic.Pointer[wire.Route], follow bool) ([]byte, error) {
	var retry backoff
	for {
		route := cached.Load()
		if route == nil {
			found, err := p.client.lookUpRoute(ctx, p.ref, p.client.do)
			if err != nil {
				return nil, err
			}
			route = &found
			cached.Store(route)
		}
		r.incarnation = route.Incarnation
		payload, err := p.client.do(ctx, r)
		if err == nil || !errors.Is(err, wire.StatusWrongIncarnation) {
			return payload, err
		}
		cached.CompareAndSwap(route, nil)
		if !follow || r.uncertain {
			return nil, err
		}
		if err := p.client.pause(ctx, &retry, err); err != nil {
			return nil, err
		}
	}
}

func (c *Client) lookUpRoute(ctx context.Context, ref wire.PartitionRef, do func(context.Context, *request) ([]byte, error)) (route wire.Route, err error) {
	r := request{command: wire.CommandRoute}
	if err := r.encode(&ref); err != nil {
		return route, err
	}
	payload, err := do(ctx, &r)
	if err == nil {
		err = decode(payload, &route)
	}
	if err == nil && route.Partitions <= ref.Partition {
		err = errBadReply
	}
	if err == nil {
		c.noteRoute(ref, route)
	}
	return route, err
}

func describe(action string, ref wire.PartitionRef) string {
	return fmt.Sprintf("%s %v/%v partition %d", action, ref.Stream, ref.Topic, ref.Partition)
}
