// Package client is Galgo's Go client. It speaks protocol 0.12.2 over one
// multiplexed connection, which it opens at the first call and reopens when it
// breaks. In a cluster it also has one to each node that leads a partition it uses.
//
// Write with a [Producer] and read with a [Consumer], or share a topic among
// processes with [Client.ConsumeGroup]. A [Partition] sends and polls directly,
// one batch for each call. The [Client] itself has the administrator's calls.
//
// A failed call matches either [ErrRejected] or [ErrOutcomeUnknown] with
// errors.Is, and also the broker's [wire.Status] or the context's error if
// that was the cause.
//
// A Client, each of its connections and each Producer guard their state with a
// mutex of their own. Callers write their own frames, and one goroutine reads
// each connection. A Consumer and a group's member belong to their caller's goroutine.
package client

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const logoutTimeout = 2 * time.Second

// Client is a session with a broker. It is safe for concurrent use.
type Client struct {
	config *config

	// life ends at Close, and with it every connection.
	life       context.Context
	end        context.CancelFunc
	goroutines sync.WaitGroup

	// catalogWrite admits one at a time, as a broker need keep only a
	// session's latest receipt.
	catalogWrite semaphore
	requests     atomic.Uint64 // the last request number used
	current      atomic.Pointer[conn]
	closed       atomic.Bool

	// These matter only in a cluster.
	roster  atomic.Pointer[roster]
	leaders leaders
	// routing is set once a node has refused a request for not being the leader.
	routing                 atomic.Bool
	rosterDoubted, watching atomic.Bool
	mainSince               atomic.Int64 // Unix nanoseconds

	mu      sync.Mutex // guards the fields below, and orders dialing with closed
	dialing *dialing
	// nodes has a cluster's connections by address, and open all that there are.
	nodes map[string]*nodeLink
	open  map[*conn]struct{}
	// credentials follow the changes that this client makes to its own user.
	credentials credentials
	// groups holds those with a ConsumeGroup under way.
	groups map[wire.GroupRef]bool
	// leaving holds those that the client is still trying to leave.
	leaving map[wire.GroupRef]context.CancelFunc

	// Only the one dialing under way touches these.
	session  *session
	nextSeed int
}

// New checks the options and returns a client. It does not dial.
func New(options ...Option) (*Client, error) {
	config, err := newConfig(options)
	if err != nil {
		return nil, err
	}
	c := &Client{config: config, credentials: config.credentials, groups: map[wire.GroupRef]bool{}, catalogWrite: make(semaphore, 1)}
	c.leaving = map[wire.GroupRef]context.CancelFunc{}
	c.nodes, c.open = map[string]*nodeLink{}, map[*conn]struct{}{}
	c.life, c.end = context.WithCancel(context.Background())
	return c, nil
}

// Close logs out and disconnects. Calls under way fail with [ErrClosed], and so
// do messages that a producer still holds: close producers first, and let
// ConsumeGroup return. A logout that does not get through in 2 s is no error,
// since the session then expires.
func (c *Client) Close() error {
	ctx, cancel := context.WithTimeout(c.life, logoutTimeout)
	defer cancel()
	if c.current.Load() != nil {
		_, _ = c.connection(ctx) // a session outlives a broken connection
	}
	c.mu.Lock()
	wasClosed := c.closed.Swap(true)
	c.mu.Unlock()
	if !wasClosed {
		if conn := c.current.Load(); conn != nil {
			_, _ = conn.roundTrip(ctx, &request{command: wire.CommandLogout})
		}
		c.end()
	}
	c.goroutines.Wait()
	return nil
}
