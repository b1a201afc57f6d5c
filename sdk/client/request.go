package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// request is one command through all its attempts.
type request struct {
	command wire.Command
	// body and then batch follow the header.
	body, batch []byte
	// incarnation and the owner's generation are its fence.
	incarnation, generation uint64
	// wait is how long the broker may park it. Above 0, it is a long poll.
	wait time.Duration
	// keepAlive marks the client's own ping, which has a place reserved.
	keepAlive bool
	// noReceipt marks a write that travels as a read. The broker would run a
	// repeat of it again, so it is not repeated once in doubt.
	noReceipt bool
	// buffer is reused for the reply's body, and replaced if it is too small.
	buffer []byte
	// target is the partition whose leader must get it, if aimed is set. Any other
	// request goes to the catalog's leader once it has been redirected.
	target            wire.PartitionRef
	aimed, redirected bool

	// header is that of the latest attempt.
	header wire.RequestHeader
	// uncertain is set while the write that header names may have been applied.
	// Further attempts then repeat the header, so that its receipt answers them.
	// Otherwise each takes a new number, which cannot be too old to judge.
	uncertain bool
	// repeated is set once it has been sent again while in doubt.
	repeated bool
}

func (r *request) encode(body wire.Body) (err error) {
	r.aim(body)
	r.body, err = wire.Append(r.body[:0], wire.V012, body)
	return err
}

func (r *request) isWrite() bool {
	var h wire.RequestHeader
	h.SetCommand(r.command)
	return h.Operation != wire.OperationRead || r.noReceipt
}

func (r *request) isPartitionWrite() bool {
	return r.command == wire.CommandSend || r.command == wire.CommandStoreOffset || r.command == wire.CommandDeleteOffset
}

// staysFailed holds for a profile that a node was asked for. Further tries could
// reach another node, whose profile would pass for that one's.
func (r *request) staysFailed(err error) bool {
	return r.header.Command() == wire.CommandProfile && !isSessionGone(err)
}

// failure words err for the caller.
func (r *request) failure(action string, err error) error {
	if r.repeated && errors.Is(err, wire.StatusTokenExists) {
		// A receipt does not hold the secret, so this also answers a repeat that succeeded.
		return &failure{action: action, unknown: true, cause: fmt.Errorf("the reply was lost, and now %w; delete it and try again", err)}
	}
	return &failure{action: action, unknown: r.uncertain, cause: err}
}

// do runs r until it has a final outcome, and returns the reply's payload.
func (c *Client) do(ctx context.Context, r *request) ([]byte, error) {
	var retry backoff
	for {
		payload, err := c.attempt(ctx, r)
		if err == nil || !isPassing(err) || r.uncertain && r.noReceipt || r.staysFailed(err) {
			return payload, err
		}
		if err := c.pause(ctx, &retry, err); err != nil {
			return nil, err
		}
	}
}

func (c *Client) attempt(ctx context.Context, r *request) (payload []byte, err error) {
	defer func() {
		if err != nil {
			c.misdirected(r, err)
		}
	}()
	conn, err := c.destination(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.uncertain && r.header.Client != conn.session.client {
		return nil, errSessionEnded // and its receipts with it
	}
	r.repeated = r.repeated || r.uncertain
	payload, err = conn.roundTrip(ctx, r)
	if err == nil && r.uncertain {
		return nil, wire.StatusOutcomeUnknown // a repeat's success needs the committed marker
	}
	return payload, err
}

func decode(payload []byte, body wire.Body) error {
	if wire.Decode(payload, wire.V012, body) != nil {
		return errBadReply
	}
	return nil
}

// doCatalogWrite is do for a write to the catalog.
func (c *Client) doCatalogWrite(ctx context.Context, r *request) ([]byte, error) {
	if err := c.catalogWrite.acquire(ctx, c.life.Done()); errors.Is(err, errStopped) {
		return nil, ErrClosed
	} else if err != nil {
		return nil, err
	}
	defer c.catalogWrite.release()
	return c.do(ctx, r)
}
