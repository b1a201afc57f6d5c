package frames

import "sync"

// budget bounds the bytes of large requests in flight. A body is charged as it
// grows, so several could each hold a part and wait for more. One at a time may
// therefore overdraw, and so finish.
type budget struct {
	mu         sync.Mutex
	freed      sync.Cond
	free       int
	overdrawer *exchange
}

func (b *budget) init(bytes int) { b.freed.L, b.free = &b.mu, bytes }

// charge waits until x may hold total bytes.
func (b *budget) charge(x *exchange, total int) {
	more := total - x.charged
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.free < more && b.overdrawer != x && (b.overdrawer != nil || b.free < 0) {
		b.freed.Wait()
	}
	if b.free < more {
		b.overdrawer = x
	}
	b.free, x.charged = b.free-more, total
}

func (b *budget) release(x *exchange) {
	if x.charged == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free, x.charged = b.free+x.charged, 0
	if b.overdrawer == x {
		b.overdrawer = nil
	}
	b.freed.Broadcast()
}
