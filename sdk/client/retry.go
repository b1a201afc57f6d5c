package client

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	firstPause   = 10 * time.Millisecond
	longestPause = time.Second
)

// backoff spans one run of failures. Its zero value is before the first.
type backoff struct {
	since time.Time
	pause time.Duration
}

// pause waits before another try. When there is to be none, it returns the
// error to report.
func (c *Client) pause(ctx context.Context, b *backoff, cause error) error {
	switch {
	case c.closed.Load():
		return ErrClosed
	case b.since.IsZero():
		b.since, b.pause = time.Now(), firstPause
	case time.Since(b.since) >= c.config.retryTimeout:
		return fmt.Errorf("gave up after %v: %w", c.config.retryTimeout, cause)
	}
	// The jitter keeps clients from returning to a restarted broker in step.
	timer := time.NewTimer(b.pause/2 + rand.N(b.pause/2))
	defer timer.Stop()
	b.pause = min(2*b.pause, longestPause)
	select {
	case <-timer.C:
		return nil
	case <-c.life.Done():
		return ErrClosed
	case <-ctx.Done():
		return fmt.Errorf("%w while retrying: %w", ctx.Err(), cause)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
