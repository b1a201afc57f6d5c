package frames

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/dispatch"
	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The reasons for which the broker closes a connection.
var (
	errNoLogin        = errors.New("the client did not log in in time")
	errStalledSending = errors.New("the client stalled in the middle of a frame")
	errNotReading     = errors.New("the client does not read its replies")
	errBadFrame       = errors.New("the client sent a malformed or oversized frame")
)

const (
	maxSpareExchanges = 32
	lingerTime        = time.Second
)

type conn struct {
	server *Server
	socket net.Conn
	client *dispatch.Client
	// welcomeAt is the last sweep at which it was new, logged in, or pinging.
	welcomeAt atomic.Int64
	readers   sync.WaitGroup
	stopping  atomic.Bool

	// in and tickets belong to the current reader.
	in      input
	tickets uint64
	out     output

	mu      sync.Mutex
	changed sync.Cond
	// answered counts the replies that had tickets.
	answered uint64
	inFlight int
	spare    []*exchange
	cause    error
}

// exchange is a request from its first byte until its reply is written.
type exchange struct {
	*dispatch.Request
	body *bufpool.Buffer
	// charged is how much of the server's budget it holds.
	charged int
	yielded bool
}

func newConn(server *Server, socket net.Conn, client *dispatch.Client) *conn {
	c := &conn{server: server, socket: socket, client: client}
	c.changed.L = &c.mu
	c.in.init(server, socket)
	c.out.init(server, socket)
	c.welcomeAt.Store(server.now.Load())
	return c
}

func (c *conn) serve(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { c.stopReading(ctx.Err()) })()
	c.read()
	c.readers.Wait()
	c.mu.Lock()
	cause := c.cause
	c.mu.Unlock()
	if errors.Is(cause, errBadFrame) {
		c.linger()
	}
	if errors.Is(cause, io.EOF) {
		return nil
	}
	return cause
}

// linger lets the client read its refusal, which closing a socket with unread
// bytes would destroy.
func (c *conn) linger() {
	if socket, can := c.socket.(interface{ CloseWrite() error }); can && socket.CloseWrite() == nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// stopReading lets the requests under way finish.
func (c *conn) stopReading(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause != nil {
		return
	}
	c.cause = cause
	c.stopping.Store(true)
	c.client.Interrupt()
	if c.socket.SetReadDeadline(time.Unix(1, 0)) != nil {
		go c.socket.Close() // nothing else ends its read
	}
}

// abort does not wait, as closing a socket may: TLS writes a last message.
func (c *conn) abort(cause error) {
	c.stopReading(cause)
	_ = c.socket.SetWriteDeadline(time.Unix(1, 0))
	go c.socket.Close()
}

// read serves requests until one of them yields, or the connection ends.
func (c *conn) read() {
	for !c.stopping.Load() {
		x := c.beginExchange()
		if err := c.exchange(x); err != nil {
			c.stopReading(err)
		}
		yielded := x.yielded
		if c.endExchange(x); yielded {
			return
		}
	}
}

func (c *conn) exchange(x *exchange) error {
	header, err := c.in.readHeader()
	if err != nil {
		return err
	}
	x.Header = wire.ParseRequestHeader(header)
	kind, size := wire.PeekFrame(header)
	sound := kind == wire.FrameRequest && size >= wire.HeaderSize && size <= wire.MaxRequestSize
	loggedIn := c.client.LoggedIn()
	if !sound || size > maxFrameBeforeLogin && !loggedIn {
		c.awaitTurn(c.tickets)
		return errors.Join(errBadFrame, c.out.write(x.Refuse(sound)))
	}
	if err := c.in.readBody(x, int(size)-wire.HeaderSize); err != nil {
		return err
	}
	if !loggedIn && x.Header.Command() == wire.CommandPing {
		c.welcomeAt.Store(c.server.now.Load())
	}

	order, ticket := c.client.OrderOf(&x.Header), c.tickets
	if order != dispatch.Free {
		c.tickets++
		defer c.passTurn()
	}
	if order == dispatch.RunInTurn {
		c.awaitTurn(ticket)
	}
	reply := x.Handle()
	c.releaseBody(x) // so that a client that reads no replies holds none of the budget
	if order == dispatch.ReplyInTurn {
		c.awaitTurn(ticket)
	}
	if err := c.out.write(reply); err != nil {
		c.abort(err) // nothing can follow half a frame
	}
	return nil
}

func (c *conn) awaitTurn(ticket uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.answered != ticket {
		c.changed.Wait()
	}
}

func (c *conn) passTurn() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answered++
	c.changed.Broadcast()
}

func (c *conn) beginExchange() *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.inFlight == maxInFlight {
		c.changed.Wait()
	}
	c.inFlight++
	if last := len(c.spare) - 1; last >= 0 {
		x := c.spare[last]
		c.spare[last], c.spare = nil, c.spare[:last]
		return x
	}
	x := &exchange{}
	x.Request = c.client.NewRequest(func() {
		x.yielded = true
		c.readers.Go(c.read)
	})
	return x
}

func (c *conn) releaseBody(x *exchange) {
	x.body.Release()
	x.body, x.Body = nil, nil
	c.server.budget.release(x)
}

func (c *conn) endExchange(x *exchange) {
	c.releaseBody(x)
	x.Release()
	x.yielded = false
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.spare) < maxSpareExchanges {
		c.spare = append(c.spare, x)
	}
	if c.inFlight--; c.inFlight == maxInFlight-1 {
		c.changed.Broadcast()
	}
}
