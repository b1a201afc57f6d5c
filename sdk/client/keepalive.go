package client

import (
	"context"
	"errors"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// pingInterval is well within the 36 s after which a silent session ends.
const pingInterval = 5 * time.Second

var errNoReply = errors.New("the broker stopped answering")

// keepAlive renews the session's lease, and closes a connection on which a
// reply is overdue. That spares every request a timer of its own.
func (c *conn) keepAlive() {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.dead:
			return
		case <-ticker.C:
		}
		ctx, cancel := context.WithTimeout(context.Background(), replyTimeout)
		_, err := c.roundTrip(ctx, &request{command: wire.CommandPing, keepAlive: true})
		cancel()
		if errors.Is(err, context.DeadlineExceeded) || c.overdue() {
			c.fail(errNoReply)
		} else if c.retired.Load() {
			c.retire()
		}
	}
}

func (c *conn) overdue() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, call := range c.pending {
		if now.After(call.deadline) {
			return true
		}
	}
	return false
}

// stayConnected replaces a broken connection until ctx ends, so that the
// session lives through a long spell without calls.
func (c *Client) stayConnected(ctx context.Context) {
	for sleep(ctx, time.Second) == nil {
		_, _ = c.connection(ctx) // the next call reports a lasting failure
	}
}
