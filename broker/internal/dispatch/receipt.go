package dispatch

import (
	"context"
	"errors"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// requester identifies a catalog write. Its digest is stored, and a fast hash
// of a password would give the password away.
func (r *Request) requester() catalog.Requester {
	by := catalog.Requester{Session: r.session.Number, Request: r.Header.Request, Digest: uint64(r.Header.Operation)}
	if command := r.Header.Command(); command != wire.CommandCreateUser && command != wire.CommandChangePassword {
		by.Digest += wire.Checksum(r.Body) << 8
	}
	return by
}

// commit logs the request's one command. What came of it is left for settle.
func (r *Request) commit(command catalog.Command) (err error) {
	r.receipt.By = r.requester()
	command.By = &r.receipt.By
	r.receipt.Outcome, err = r.caller.Commit(&command)
	return err
}

// receiptContext is for a module that makes the request's command. The module
// may wait, so the request yields.
func (r *Request) receiptContext() context.Context {
	r.yield()
	r.receipt.By = r.requester()
	return store.WithReceipt(context.Background(), &r.receipt)
}

// settle answers a catalog write from its receipt. One that was refused before
// it reached the log is logged now, as a refusal: it may be the repeat of a
// write that succeeded, and only the log can tell.
func (r *Request) settle(command *command, body wire.Body, err error) error {
	if r.receipt.Outcome == (catalog.Outcome{}) || err != nil && !r.receipt.Outcome.Recorded {
		var refusal wire.Status
		if err != nil && (!errors.As(err, &refusal) || refusal == wire.StatusOutcomeUnknown) {
			return err
		}
		if err := r.commit(catalog.Command{Reject: refusal}); err != nil {
			return err
		}
	}
	outcome := r.receipt.Outcome
	if outcome.Status == wire.StatusUnauthenticated {
		return r.turnAway()
	}
	if err = outcome.Err(); err == nil && command.finish != nil {
		err = command.finish(r, body, outcome)
	}
	// "Unknown" is not final: a repeat finishes the work.
	if outcome.Recorded && !errors.Is(err, wire.StatusOutcomeUnknown) {
		r.commitAt(outcome.Op)
	}
	return err
}
