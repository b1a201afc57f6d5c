package client

import (
	"context"
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Do makes one request of the protocol and returns the reply's payload, for
// [wire.Decode]. It is for gateways, which must name things by id or pass on a
// caller's fence; other programs are better served by the typed calls.
//
// It retries as they do, and never applies a write twice: a keyed send or a
// committing read whose reply is lost fails with [ErrOutcomeUnknown].
//
// body is nil for a command without one. A request to a partition needs a fence
// with the incarnation from its [wire.Route]; the client supplies the catalog
// position. The commands that open and end sessions are its own, and are refused.
func (c *Client) Do(ctx context.Context, command wire.Command, fence wire.Fence, body wire.Body) ([]byte, error) {
	action := fmt.Sprintf("command %d", command)
	r := request{command: command, incarnation: fence.Incarnation, generation: fence.OwnerGeneration}
	if err := r.adopt(body); err != nil {
		return nil, rejected(action, err)
	}
	do := c.do
	if r.isWrite() && !r.isPartitionWrite() && !r.noReceipt {
		do = c.doCatalogWrite
	}
	payload, err := do(ctx, &r)
	if err != nil {
		return nil, r.failure(action, err)
	}
	return payload, nil
}

// adopt encodes a body, and learns from it how the request may be sent.
func (r *request) adopt(body wire.Body) (err error) {
	switch r.command {
	case wire.CommandLogin, wire.CommandBind, wire.CommandLogout, wire.CommandCancel:
		return wire.StatusInvalidCommand
	case wire.CommandReload, wire.CommandChangeCluster:
		r.noReceipt = true
	}
	switch given := body.(type) {
	case nil:
		return nil
	case *wire.Send:
		head := *given
		r.batch, head.Batch, body = given.Batch, nil, &head
	case *wire.KeyedSend:
		// The caller has the key, and may repeat one that is in doubt.
		head := *given
		r.batch, head.Batch, body, r.noReceipt = given.Batch, nil, &head, true
	case *wire.Poll:
		r.noReceipt = given.AutoCommit
	case *wire.LongPoll:
		r.noReceipt, r.wait = given.AutoCommit, time.Duration(given.WaitMicros)*time.Microsecond
	case *wire.Fetch:
		r.noReceipt, r.wait = given.AutoCommit, time.Duration(given.WaitMicros)*time.Microsecond
	case *wire.Profile:
		r.wait = time.Duration(given.Seconds) * time.Second
	case *wire.ResetGroup:
		r.noReceipt = !given.DryRun
	case *wire.SetPassword:
		r.noReceipt = !given.DryRun
	}
	if err = r.encode(body); err == nil && wire.HeaderSize+len(r.body)+len(r.batch) > wire.MaxRequestSize {
		err = fmt.Errorf("a request may have up to %d bytes: %w", wire.MaxRequestSize, wire.StatusInvalidBatchSize)
	}
	return err
}
