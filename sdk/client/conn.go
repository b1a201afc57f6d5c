package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxInFlight  = 256
	maxLongPolls = 64
	// replyTimeout is how long a request may go unanswered, beyond its own wait.
	replyTimeout = 30 * time.Second
)

var errRetired = errors.New("the session is no longer valid on this connection")

// conn matches replies to requests on one socket. Callers write their own
// frames, and one goroutine reads.
type conn struct {
	socket net.Conn
	seed   seed
	// session is set by the handshake, before anyone else has the connection.
	session  *session
	loggedIn atomic.Bool
	// retired is set once the connection takes no more requests.
	retired atomic.Bool
	dead    chan struct{}
	replies atomic.Uint64

	places, longPolls semaphore
	writer            frameWriter
	// calls is not global, as a channel cannot pass between synctest bubbles.
	calls sync.Pool

	mu      sync.Mutex
	pending map[uint64]*call
	err     error // why it is dead
}

func newConn(socket net.Conn, requests *atomic.Uint64) *conn {
	return &conn{
		socket:    socket,
		dead:      make(chan struct{}),
		places:    make(semaphore, maxInFlight-1), // the last is the keep-alive's
		longPolls: make(semaphore, maxLongPolls),
		writer:    frameWriter{lock: make(semaphore, 1), requests: requests},
		pending:   map[uint64]*call{},
	}
}

func (c *conn) usable() bool { return !c.retired.Load() }

func (c *conn) roundTrip(ctx context.Context, r *request) ([]byte, error) {
	call, err := c.start(ctx, r)
	if err != nil {
		return nil, err
	}
	return call.await(ctx, r, nil)
}

// start sends r. After an error, nothing was sent.
func (c *conn) start(ctx context.Context, r *request) (*call, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	call := c.newCall()
	call.longPoll, call.keepAlive = r.wait > 0, r.keepAlive
	err := c.takePlace(ctx, call)
	if err == nil {
		if err = c.send(ctx, r, call); err == nil {
			return call, nil
		}
		c.freePlace(call)
	}
	if errors.Is(err, errStopped) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.err == nil {
			return nil, linkError{errRetired}
		}
		return nil, c.err
	}
	return nil, err
}

func (c *conn) takePlace(ctx context.Context, call *call) error {
	if call.keepAlive {
		return nil
	}
	if call.longPoll {
		if err := c.longPolls.acquire(ctx, c.dead); err != nil {
			return err
		}
	}
	err := c.places.acquire(ctx, c.dead)
	if err != nil && call.longPoll {
		c.longPolls.release()
	}
	return err
}

func (c *conn) freePlace(call *call) {
	if call.longPoll {
		c.longPolls.release()
	}
	if !call.keepAlive {
		c.places.release()
	}
}

// register makes call ready for its reply, unless the connection is retired.
func (c *conn) register(call *call) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.retired.Load() {
		return false
	}
	c.pending[call.header.Request] = call
	return true
}

// take removes a pending call. It returns nil if there is none.
func (c *conn) take(number uint64) *call {
	c.mu.Lock()
	call := c.pending[number]
	delete(c.pending, number)
	c.mu.Unlock()
	if call != nil {
		c.freePlace(call)
	}
	return call
}

// retire stops new requests. The socket closes once those in flight have their
// replies, which tell more than a cut connection would.
func (c *conn) retire() {
	c.mu.Lock()
	c.retired.Store(true)
	idle := len(c.pending) == 0
	c.mu.Unlock()
	if idle {
		c.fail(errRetired)
	}
}

// fail closes the connection and ends every pending call.
func (c *conn) fail(cause error) {
	c.mu.Lock()
	if c.err != nil {
		c.mu.Unlock()
		return
	}
	c.retired.Store(true)
	c.err = linkError{fmt.Errorf("connection lost: %w", hideEOF(cause))}
	pending := c.pending
	c.pending = nil
	c.mu.Unlock()

	close(c.dead)
	_ = c.socket.Close()
	for _, call := range pending {
		call.err = c.err
		call.done <- struct{}{}
	}
}
