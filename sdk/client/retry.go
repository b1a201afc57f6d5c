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
	// In a cluster, pauses stay short for as long as a new leader can take.
	failoverPause = 40 * time.Millisecond
	failoverTime  = 5 * time.Second
	// patienceWithNode is how long failures go on before another node is asked.
	patienceWithNode = 3 * time.Second
)

// backoff spans one run of failures. Its zero value is before the first.
type backoff struct {
	since time.Time
	pause time.Duration
}

// nextPause says how long to wait before another try. When there is to be none,
// it returns the error to report.
func (c *Client) nextPause(b *backoff, cause error) (time.Duration, error) {
	switch {
	case c.closed.Load():
		return 0, ErrClosed
	case b.since.IsZero():
		b.since, b.pause = time.Now(), firstPause
	case time.Since(b.since) >= c.config.retryTimeout:
		return 0, fmt.Errorf("gave up after %v: %w", c.config.retryTimeout, cause)
	}
	// The jitter keeps clients from returning to a restarted broker in step.
	pause := b.pause/2 + rand.N(b.pause/2)
	b.pause = min(2*b.pause, longestPause)
	if failing := time.Since(b.since); c.clustered() && isPassing(cause) {
		if failing < failoverTime {
			b.pause = min(b.pause, failoverPause)
		}
		if failing >= patienceWithNode {
			c.moveOn()
		}
	}
	return pause, nil
}

// pause waits for the nextPause.
func (c *Client) pause(ctx context.Context, b *backoff, cause error) error {
	pause, err := c.nextPause(b, cause)
	if err != nil {
		return err
	}
	timer := time.NewTimer(pause)
	defer timer.Stop()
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
