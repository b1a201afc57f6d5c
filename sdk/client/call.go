package client

import (
	"context"
	"errors"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

var errInterrupted = errors.New("interrupted")

// call is one attempt in flight. Whoever takes it out of pending completes it.
type call struct {
	conn                *conn
	header              wire.RequestHeader
	deadline            time.Time
	longPoll, keepAlive bool

	done  chan struct{} // receives once, after the fields below are set
	reply wire.ReplyHeader
	body  []byte
	err   error
}

func (c *conn) newCall() *call {
	if idle, ok := c.calls.Get().(*call); ok {
		return idle
	}
	return &call{conn: c, done: make(chan struct{}, 1)}
}

// await returns the reply's payload, and records in r whether a write is now in
// doubt. If interrupt receives first, it fails with errInterrupted and may be
// called again.
func (call *call) await(ctx context.Context, r *request, interrupt <-chan struct{}) ([]byte, error) {
	select {
	case <-call.done:
	case <-interrupt:
		return nil, errInterrupted
	case <-ctx.Done():
		select {
		case <-call.done:
		default:
			// The reader may yet fill the buffer, so neither it nor call is reused.
			r.uncertain = r.isWrite()
			if call.longPoll {
				call.conn.cancel(call.header)
			}
			return nil, ctx.Err()
		}
	}
	r.buffer = call.body
	payload, err := call.outcome(r)
	call.body, call.err = nil, nil
	call.conn.calls.Put(call)
	return payload, err
}

func (call *call) outcome(r *request) ([]byte, error) {
	write := call.header.Operation != wire.OperationRead || r.noReceipt
	if call.err != nil {
		r.uncertain = write
		return nil, call.err
	}
	status, payload := call.reply.Status, call.body
	if status == wire.StatusOK {
		var err error
		if status, payload, err = wire.CutResult(call.body, call.reply.Operation); err != nil {
			r.uncertain = write
			return nil, errBadReply
		}
	}
	if call.reply.Committed {
		r.uncertain = false
	}
	if write && !r.noReceipt && !r.isPartitionWrite() {
		call.conn.session.observe(call.reply.Commit)
	}
	switch status {
	case wire.StatusOK:
		return payload, nil
	case wire.StatusError, wire.StatusOutcomeUnknown, wire.StatusAlreadyApplied, wire.StatusRequestTooOld:
		r.uncertain = write
	case wire.StatusUnauthenticated, wire.StatusStaleClient:
		if call.conn.loggedIn.Load() {
			call.conn.retire()
			return nil, linkError{status}
		}
	}
	return nil, status
}
