package store

import (
	"context"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Caller makes one kernel request at a time, and waits for it. The kernel
// answers every request, so there is nothing to cancel.
type Caller struct {
	*Store
	// BeforeWait, unless nil, is called when an answer is not there at once.
	BeforeWait func()

	done   chan struct{}
	signal func()
}

// NewCaller returns a Caller for one goroutine.
func (s *Store) NewCaller() *Caller {
	c := &Caller{Store: s, done: make(chan struct{}, 1)}
	c.signal = func() { c.done <- struct{}{} }
	return c
}

func (c *Caller) await() {
	select {
	case <-c.done:
	default:
		c.WillWait()
		<-c.done
	}
}

// WillWait calls BeforeWait, if there is one.
func (c *Caller) WillWait() {
	if c.BeforeWait != nil {
		c.BeforeWait()
	}
}

// Do runs a request on this node, whose Call is given beside it. Any status but OK is the error.
func (c *Caller) Do(request core.Request, call *core.Call) error {
	call.Done = c.signal
	return c.submit(request, call)
}

func (c *Caller) submit(request core.Request, call *core.Call) error {
	c.Kernel.Submit(request)
	switch c.await(); {
	case call.Status == wire.StatusOK:
		return nil
	case c.Cluster != nil:
		return c.Cluster.Explain(call.Key, call.Status)
	}
	return call.Status
}

// Plan returns a partition's applied state, with a consumer's place in it.
func (c *Caller) Plan(key core.Key, consumer core.Consumer) (*core.Plan, error) {
	plan := &core.Plan{Call: core.Call{Key: key}, Consumer: consumer}
	return plan, c.Do(plan, &plan.Call)
}

// Glance is Plan for background work and statistics: it fails rather than wait
// for a build, and lets the partition rest.
func (c *Caller) Glance(key core.Key) (*core.Plan, error) {
	plan := &core.Plan{Call: core.Call{Key: key}, Passive: true}
	return plan, c.Do(plan, &plan.Call)
}

// Commit logs a command and returns what came of it. The error is the log's; a
// refusal by the catalog is in the outcome.
func (c *Caller) Commit(command *catalog.Command) (outcome catalog.Outcome, err error) {
	if c.Cluster != nil {
		c.WillWait()
		return c.Cluster.Commit(command)
	}
	request := &core.Command{Body: command.Encode()}
	request.Done = func() {
		if request.Status == wire.StatusOK {
			outcome = c.Catalog.LastOutcome()
		}
		c.signal()
	}
	err = c.submit(request, &request.Call)
	return outcome, err
}

// Fence returns once no partition that a command deleted or purged can
// acknowledge anything more. A cluster may be unable to confirm that.
func (c *Caller) Fence(after catalog.Outcome) error {
	if c.Cluster != nil {
		c.WillWait()
		return c.Cluster.Fence(after.Buried)
	}
	c.Kernel.Fence(c.signal)
	c.await()
	return nil
}

// Receipt travels in a context from a client's write to the command that a
// module makes of it.
type Receipt struct {
	By catalog.Requester
	// Outcome is that of the last command that carried it.
	Outcome catalog.Outcome
}

type receiptKey struct{}

// WithReceipt returns a context that carries r.
func WithReceipt(ctx context.Context, r *Receipt) context.Context {
	return context.WithValue(ctx, receiptKey{}, r)
}

// ReceiptIn returns the receipt that ctx carries, or nil.
func ReceiptIn(ctx context.Context) *Receipt {
	r, _ := ctx.Value(receiptKey{}).(*Receipt)
	return r
}
