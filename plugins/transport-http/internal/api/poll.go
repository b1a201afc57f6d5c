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

func poll(c *call, query *shape.Poll) (shape.Polled, error) {
	request := query.Wire(c.topic)
	return c.read(&request, query.Context.Context, func(fence wire.Fence) ([]byte, error) {
		return c.load(fence, wire.LongPoll{Poll: request, MinCount: 1, MaxBytes: maxAllowance, TimeoutMicros: uint64(brokerTimeout.Microseconds())})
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
		return c.load(fence, *request)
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
	case commits || int64(len(payload)) > c.replies.allowance():
		return nil, false, nil
	}
	c.holdReply(payload)
	return payload, true, nil
}

// load makes a read that does not wait for messages, within its allowance.
func (c *call) load(fence wire.Fence, request wire.LongPoll) (payload []byte, err error) {
	if request.AutoCommit && c.replies.isOverdrawn() {
		return nil, errNoRoomForReply() // once it has committed, its reply must be sent
	}
	allowance := c.replies.reserve()
	request.MaxBytes, request.WaitMicros = min(request.MaxBytes, uint32(allowance)), 0
	// Only a long poll can ask for fewer bytes. But it takes one of a few places, and cannot ask for no message.
	if request.MaxBytes == maxAllowance && request.MinCount == 1 || request.Count == 0 {
		payload, err = c.do(wire.CommandPoll, fence, &request.Poll)
	} else {
		payload, err = c.do(wire.CommandLongPoll, fence, &request)
	}
	c.replies.release(allowance)
	if size := int64(len(payload)); size > allowance && !request.AutoCommit && c.replies.isOverdrawn() {
		return nil, errNoRoomForReply()
	}
	c.holdReply(payload)
	return payload, err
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
