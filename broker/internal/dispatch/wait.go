package dispatch

import (
	"context"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// allowCancel comes before the request first yields, so a cancel that follows
// it on the connection always finds it.
func (r *Request) allowCancel() error {
	if r.mayCancel {
		return nil
	}
	c := r.client
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case len(c.cancellable) == maxWaitingReads:
		return wire.StatusTooManyLongPolls
	case c.cancellable[r.Header.Request] != nil:
		return wire.StatusInvalidCommand
	}
	c.cancellable[r.Header.Request] = r
	return nil
}

func (r *Request) disallowCancel() {
	if r.mayCancel {
		return
	}
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	delete(r.client.cancellable, r.Header.Request)
	select {
	case <-r.cancelled:
	default:
	}
}

// cancel gets no reply, which would be taken for the read's.
func cancel(r *Request) error {
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	if read := r.client.cancellable[r.Header.Request]; read != nil {
		select {
		case read.cancelled <- struct{}{}:
		default:
		}
	}
	return errNoReply
}

// untilCancelled returns a context that ends when the client cancels the read, or leaves.
func (r *Request) untilCancelled() (ctx context.Context, end func()) {
	ctx, cancel := context.WithCancel(r.life)
	over := make(chan struct{})
	go func() {
		defer close(over)
		select {
		case <-r.cancelled:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		cancel()
		<-over
	}
}

// wait returns once a source has more than its plan saw, or there is another
// reason to plan again. It says whether there is time for a further wait.
func (r *Request) wait(group *catalog.Group, deadline time.Time) (timeLeft bool, err error) {
	r.yield()
	r.waited = true
	woken := make(chan struct{}, len(r.sources))
	watches := make([]core.Watch, len(r.sources))
	for i := range watches {
		plan := &r.sources[i].plan
		watches[i] = core.Watch{Beyond: plan.End, Call: core.Call{Key: plan.Key, Done: func() { woken <- struct{}{} }}}
		r.caller.Kernel.Submit(&watches[i])
	}
	var regrouped <-chan struct{}
	if group != nil {
		regrouped = group.Superseded()
	}
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()

	watching := len(watches)
	select {
	case <-woken:
		watching--
	case <-regrouped:
	case <-timer.C:
	case <-r.cancelled:
		err = wire.StatusNotAccepted
	case <-r.life.Done():
		err = wire.StatusNotAccepted
	}
	if watching > 0 {
		for i := range watches {
			r.unwatch(&watches[i])
		}
	}
	return time.Now().Before(deadline), err
}

func (r *Request) unwatch(w *core.Watch) {
	r.caller.Kernel.Submit(&core.Unwatch{Call: core.Call{Key: w.Key, Done: func() {}}, Watch: w})
}
