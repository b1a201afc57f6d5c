package client

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// nodeLink is the connection to one node of a cluster. The client's mutex guards it.
type nodeLink struct {
	conn    *conn
	dialing *dialing
}

func (c *Client) replicaConnection(ctx context.Context, replica uint8) (*conn, error) {
	return c.connectionTo(ctx, func(n node) bool { return n.Replica == replica })
}

func (c *Client) connectionTo(ctx context.Context, match func(node) bool) (*conn, error) {
	n, err := c.findNode(ctx, match)
	if err != nil {
		return nil, err
	}
	if n.unusable != nil {
		return nil, n.unusable
	}
	if _, err := c.connection(ctx); err != nil {
		return nil, err
	}
	return c.nodeConnection(ctx, n.seed)
}

// nodeConnection returns a connection that is bound to the session of the main
// one, or the main one itself if that has this address.
func (c *Client) nodeConnection(ctx context.Context, seed seed) (*conn, error) {
	main := c.current.Load()
	if main.seed.address == seed.address && main.usable() {
		return main, nil
	}
	c.mu.Lock()
	if c.closed.Load() {
		c.mu.Unlock()
		return nil, ErrClosed
	}
	link := c.nodes[seed.address]
	if link == nil {
		maps.DeleteFunc(c.nodes, func(_ string, old *nodeLink) bool {
			return old.dialing == nil && (old.conn == nil || !old.conn.usable())
		})
		link = new(nodeLink)
		c.nodes[seed.address] = link
	}
	stale := link.conn
	if stale != nil && stale.usable() && stale.session == main.session {
		c.mu.Unlock()
		return stale, nil
	}
	if link.dialing == nil {
		d := &dialing{done: make(chan struct{})}
		link.conn, link.dialing = nil, d
		c.goroutines.Go(func() {
			if stale != nil {
				stale.retire()
			}
			d.conn, d.err = c.dialNode(seed, main)
			c.mu.Lock()
			link.conn, link.dialing = d.conn, nil
			c.mu.Unlock()
			close(d.done)
		})
	}
	d := link.dialing
	c.mu.Unlock()
	return d.await(ctx)
}

func (c *Client) dialNode(seed seed, main *conn) (*conn, error) {
	conn, err := c.dialSeed(seed, func(conn *conn) error { return bind(context.Background(), conn, main.session) })
	if link, broken := errors.AsType[linkError](err); broken {
		return nil, linkError{unreachableError{{seed.address, link.error}}}
	}
	if isSessionGone(err) && !errors.Is(err, wire.StatusOutcomeUnknown) {
		main.retire() // Only the main connection logs in.
		return nil, linkError{err}
	}
	return conn, err
}

// boundConnection returns a node's connection, if it can become the main one as it is.
func (c *Client) boundConnection(seed seed) *conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	link := c.nodes[seed.address]
	if link == nil || link.conn == nil || !link.conn.usable() || link.conn.session != c.session || c.session.spent() {
		return nil
	}
	return link.conn
}

// moveOn gives up the main connection after a run of failures, as its node may be
// cut off from the others, and know of no leader that works.
func (c *Client) moveOn() {
	if main := c.current.Load(); main != nil && time.Since(time.Unix(0, c.mainSince.Load())) >= patienceWithNode {
		main.retire()
	}
}

// spawn runs f unless the client is closed, and says whether it does.
func (c *Client) spawn(f func()) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed.Load() {
		return false
	}
	c.goroutines.Go(f)
	return true
}
