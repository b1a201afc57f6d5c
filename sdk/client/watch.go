package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	watchInterval = 500 * time.Millisecond
	// A connection that owes a reply is pinged after so many silent intervals, and then doubted.
	pingAfter  = 1
	doubtAfter = 3
)

var errNodeDown = errors.New("the node does not answer, and the cluster says that it is down")

// silence is how long a connection has had requests and no replies.
type silence struct {
	replies   uint64
	intervals int
}

// watchNodes closes a connection to a node whose machine or network has gone, which
// would otherwise hold its requests for 30 s. Silence alone may be a slow link
// or a busy node, so another node must agree.
func (c *Client) watchNodes() {
	var before map[*conn]silence
	for sleep(c.life, watchInterval) == nil {
		now := map[*conn]silence{}
		for _, conn := range c.connections() {
			quiet := silence{replies: conn.replies.Load()}
			if old, seen := before[conn]; seen && old.replies == quiet.replies && conn.busy() {
				quiet.intervals = old.intervals + 1
			}
			if now[conn] = quiet; quiet.intervals == pingAfter && conn.loggedIn.Load() {
				c.spawn(func() {
					_, _ = conn.roundTrip(context.Background(), &request{command: wire.CommandPing, keepAlive: true})
				})
			} else if quiet.intervals >= doubtAfter && c.saidToBeDown(conn) && conn.replies.Load() == quiet.replies {
				conn.fail(errNodeDown)
			}
		}
		before = now
	}
}

// connections returns those that are open. A retired one may still owe replies.
func (c *Client) connections() []*conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.open))
}

func (c *conn) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.pending) > 0
}

func (c *Client) saidToBeDown(silent *conn) bool {
	isSilent := func(n node) bool { return n.seed.address == silent.seed.address }
	for _, other := range c.roster.Load().nodes {
		if other.unusable != nil || isSilent(other) {
			continue
		}
		if seen := c.rosterFrom(other.seed); seen != nil {
			// A seed may be another spelling of any node's address.
			unlisted := seen.find(isSilent) == nil
			return seen.find(func(n node) bool { return n.Health != wire.NodeHealthy && (unlisted || isSilent(n)) }) != nil
		}
	}
	return false
}

func (c *Client) rosterFrom(seed seed) *roster {
	if c.current.Load() == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.life, watchInterval)
	defer cancel()
	conn, err := c.nodeConnection(ctx, seed)
	if err != nil {
		return nil
	}
	seen, _ := c.learnRoster(ctx, conn)
	return seen
}
