package api

import (
	"context"
	"net/http"
	"time"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/guard"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// A read first takes room for the most that the broker gives, and keeps what it
// has used until its reply is sent.
const (
	replyBudgetSize = 256 << 20
	readRoom        = 8 << 20
)

func poll(c *call, query *shape.Poll) (shape.Polled, error) {
	request := query.Wire(c.topic)
	return c.read(&request, query.Context.Context, func(fence wire.Fence) ([]byte, error) {
		return c.load(wire.CommandPoll, fence, &request)
	})
}

func longPoll(c *call, query *shape.LongPoll) (shape.Polled, error) {
	request, err := query.Wire(c.topic)
	if err != nil {
		return shape.Polled{}, err
	}
	if request.AutoCommit && c.r.Method != http.MethodPost {
		c.w.Header().Set("Allow", http.MethodPost)
		return shape.Polled{}, fault.HTTP(http.StatusMethodNotAllowed, "a deferred poll with auto_commit=true must be a POST")
	}
	// The body means nothing, but until it is read, net/http does not notice that the client has left.
	if c.r.ContentLength != 0 {
		if _, err := c.readBody(guard.Stride); err != nil {
			return shape.Polled{}, err
		}
	}
	return c.read(&request.Poll, query.Context.Context, func(fence wire.Fence) ([]byte, error) {
		if request.WaitMicros > 0 {
			if payload, final, err := c.wait(*request, fence); final {
				return payload, err
			}
		}
		now := *request
		now.WaitMicros = 0
		return c.load(wire.CommandLongPoll, fence, &now)
	})
}

// wait never commits, so that it can be broken off without a doubt, and a client
// that has left loses no message. Unless its result is final, a read must follow.
func (c *call) wait(request wire.LongPoll, fence wire.Fence) (payload []byte, final bool, err error) {
	commits := request.AutoCommit
	if commits {
		request.AutoCommit, request.Count = false, request.MinCount
	}
	ctx, cancel := context.WithTimeout(c.r.Context(), time.Duration(request.TimeoutMicros)*time.Microsecond)
	defer cancel()
	defer context.AfterFunc(c.stopping, cancel)()
	payload, err = c.doWithin(ctx, wire.CommandLongPoll, fence, &request)
	switch {
	case c.r.Context().Err() != nil:
		return nil, true, fault.New(wire.StatusNotAccepted, "the client has left")
	case err != nil:
		return nil, c.stopping.Err() == nil, err
	case commits || !c.replies.TryAcquire(shareOf(payload)):
		return nil, false, nil
	}
	c.holdReply(payload)
	return payload, true, nil
}

// load makes a read that does not wait for messages.
func (c *call) load(command wire.Command, fence wire.Fence, request wire.Body) ([]byte, error) {
	if err := c.acquire(c.replies, readRoom, "replies"); err != nil {
		return nil, err
	}
	payload, err := c.do(command, fence, request)
	c.replies.Release(readRoom - shareOf(payload))
	c.holdReply(payload)
	return payload, err
}

func shareOf(payload []byte) int64 { return min(int64(len(payload)), readRoom) }

func (c *call) holdReply(payload []byte) {
	share := shareOf(payload)
	c.atFinish(func() { c.replies.Release(share) })
}

func (c *call) read(request *wire.Poll, given *shape.Context, run func(wire.Fence) ([]byte, error)) (shape.Polled, error) {
	c.item = request.Consumer.ID
	payload, err := c.inPartition(request.Partition, given.Fence(), run)
	if is(err, wire.StatusPartitionNotFound) {
		return shape.Polled{}, err
	} else if err != nil {
		return shape.Polled{}, missingForRead(err)
	}
	polled, err := decode[wire.Polled](payload)
	if err != nil {
		return shape.Polled{}, err
	}
	return shape.PolledOf(polled)
}
