package client

import (
	"context"
	"errors"
	"sync"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxLeaders bounds the partitions whose leader is remembered.
const maxLeaders = 1 << 16

// leaders remembers which replica leads each partition. It is only a hint: a
// node that does not lead says so without acting, and is then forgotten.
type leaders struct {
	mu    sync.RWMutex
	known map[wire.PartitionRef]uint8
}

func (l *leaders) get(ref wire.PartitionRef) (replica uint8, known bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	replica, known = l.known[ref]
	return replica, known
}

func (l *leaders) set(ref wire.PartitionRef, replica uint8) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.known == nil || len(l.known) == maxLeaders {
		l.known = map[wire.PartitionRef]uint8{}
	}
	l.known[ref] = replica
}

func (l *leaders) forget(ref wire.PartitionRef) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.known, ref)
}

// aim notes the partition whose leader must get r, if its body names one.
func (r *request) aim(body wire.Body) {
	var at *wire.OffsetRef
	switch body := body.(type) {
	case *wire.Send:
		r.target = wire.PartitionRef{TopicRef: body.TopicRef, Partition: body.Partitioning.ID}
		r.aimed = body.Partitioning.Kind == wire.PartitionByID
	case *wire.KeyedSend:
		r.aim(&body.Send)
	case *wire.Fetch:
		if r.aimed = len(body.Targets) > 0; r.aimed {
			r.target = wire.PartitionRef{TopicRef: body.TopicRef, Partition: body.Targets[0].Partition}
		}
	case *wire.OffsetRef:
		at = body
	case *wire.StoreOffset:
		at = &body.OffsetRef
	case *wire.DeleteOffset:
		at = &body.OffsetRef
	case *wire.Poll:
		at = &body.OffsetRef
	case *wire.LongPoll:
		at = &body.OffsetRef
	}
	if at != nil {
		r.target, r.aimed = wire.PartitionRef{TopicRef: at.TopicRef, Partition: at.Partition}, at.HasPartition
	}
}

// destination returns the connection for r's next attempt.
func (c *Client) destination(ctx context.Context, r *request) (*conn, error) {
	switch {
	case !c.routing.Load():
	case r.aimed:
		replica, err := c.leaderOf(ctx, r.target)
		if err != nil {
			return nil, err
		}
		return c.replicaConnection(ctx, replica)
	case r.redirected:
		conn, err := c.connection(ctx)
		if err == nil {
			_, err = c.learnRoster(ctx, conn)
		}
		if err != nil {
			return nil, err
		}
		return c.connectionTo(ctx, func(n node) bool { return !n.Follower })
	}
	return c.connection(ctx)
}

func (c *Client) leaderOf(ctx context.Context, ref wire.PartitionRef) (uint8, error) {
	if replica, known := c.leaders.get(ref); known {
		return replica, nil
	}
	route, err := c.lookUpRoute(ctx, ref, c.attempt)
	return route.Primary, err
}

// noteRoute also makes the leader wait until it knows all that the route's giver knew.
func (c *Client) noteRoute(ref wire.PartitionRef, route wire.Route) {
	if c.routing.Load() {
		c.leaders.set(ref, route.Primary)
		c.observe(route.MetadataOp)
	}
}

// observe keeps other nodes from answering with less of the catalog than one has shown.
func (c *Client) observe(position uint64) {
	if conn := c.current.Load(); conn != nil && c.routing.Load() {
		conn.session.observe(position)
	}
}

// misdirected learns from a failure that a request may have gone to the wrong node.
func (c *Client) misdirected(r *request, err error) {
	r.redirected = r.redirected || errors.Is(err, wire.StatusNotPrimary)
	c.doubtLeader(r.target, err)
}

// doubtLeader starts the routing at a first refusal. A single node, and one that
// forwards for this client, never refuse, so their clients never route.
func (c *Client) doubtLeader(ref wire.PartitionRef, err error) {
	if errors.Is(err, wire.StatusNotPrimary) && c.config.hasAddresses() {
		c.routing.Store(true)
	}
	if c.routing.Load() && (isPassing(err) || isMoved(err)) && !errors.Is(err, wire.StatusTooManyLongPolls) {
		c.leaders.forget(ref)
		c.rosterDoubted.Store(true)
	}
}
