package frames

import (
	"context"
	"errors"
	"sync"
)

var errCannotWait = errors.New("another stream of the connection is waiting for the budget")

// budget bounds the bytes of large requests in flight. A body is charged as it
// grows, so several could each hold a part and wait for more. One at a time may
// therefore go on outside the budget, and so finish.
//
// A body must leave as much free as it holds, so that large ones that stall
// leave room for smaller ones.
type budget struct {
	mu         sync.Mutex
	freed      sync.Cond
	free       int
	overdrawer *exchange
	waiting    int
}

func (b *budget) init(bytes int) { b.freed.L, b.free = &b.mu, bytes }

// charge waits until x may hold total bytes. It fails if ctx ends first.
//
// Only one stream of a link may wait. The unread bytes of several would fill
// their connection's window, and starve the stream that could free the budget.
func (b *budget) charge(ctx context.Context, link *Link, x *exchange, total int) error {
	more := total - x.charged
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.free < more+total && b.overdrawer != x && b.overdrawer != nil {
		if err := ctx.Err(); err != nil {
			return err
		}
		if link.awaitsBudget {
			return errCannotWait
		}
		link.awaitsBudget = true
		b.wait(ctx)
		link.awaitsBudget = false
	}
	switch {
	case b.overdrawer == x:
	case b.free < more+total:
		b.overdrawer, b.free = x, b.free+x.charged
		b.freed.Broadcast()
	default:
		b.free -= more
	}
	x.charged = total
	return nil
}

// wait needs b.mu, and gives it up meanwhile.
func (b *budget) wait(ctx context.Context) {
	defer context.AfterFunc(ctx, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.freed.Broadcast()
	})()
	b.waiting++
	b.freed.Wait()
	b.waiting--
}

// isShort says whether any request is waiting for it.
func (b *budget) isShort() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.waiting > 0
}

func (b *budget) release(x *exchange) {
	if x.charged == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.overdrawer == x {
		b.overdrawer = nil
	} else {
		b.free += x.charged
	}
	x.charged = 0
	b.freed.Broadcast()
}
