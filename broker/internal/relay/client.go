package relay

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	dialTimeout = time.Second
	// cancelGrace is how long a cancelled call may take to say what came of it.
	cancelGrace = 500 * time.Millisecond
)

// The failures of a call, beside the [wire.Status] that it is answered.
var (
	ErrNotSent = errors.New("the call did not leave")
	ErrNoReply = errors.New("the call left, and may have run")
)

// Client calls other nodes. It is safe for concurrent use.
type Client struct {
	dial    func(ctx context.Context, node string) (net.Conn, error)
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	links map[route]*link
}

// route keeps messages from delaying small calls, by a stream of their own.
type route struct {
	node string
	bulk bool
}

type link struct {
	// stream is set before dialled is closed, unless that failed.
	stream  *stream
	dialled chan struct{}
	life    context.Context
	end     context.CancelFunc

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan reply
}

type reply struct {
	header
	body *bufpool.Buffer
}

// NewClient returns a client that dials when it first needs to.
func NewClient(dial func(ctx context.Context, node string) (net.Conn, error)) *Client {
	c := &Client{dial: dial, links: map[route]*link{}}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// Call is a request with fields of type Q.
type Call[Q any] struct {
	Method Method
	// Position is how far the other node must have applied the catalog.
	Position uint64
	Fields   Q
	Payload  []byte
	// Bulk says that the call or its reply carries messages.
	Bulk bool
	// Into, unless nil, has the reply's payload appended to it.
	Into *[]byte
}

// Ask makes a call, and returns its reply's fields. The other node is told when ctx ends.
func Ask[A, Q any](ctx context.Context, c *Client, node string, call Call[Q]) (answer A, err error) {
	fields, err := json.Marshal(call.Fields)
	if err != nil {
		return answer, err
	}
	l := c.link(ctx, route{node, call.Bulk})
	if l == nil {
		return answer, ErrNotSent
	}
	got, err := l.call(ctx, header{position: call.Position, code: uint32(call.Method)}, fields, call.Payload)
	defer got.body.Release()
	switch {
	case err != nil:
		return answer, err
	case got.code != 0:
		return answer, wire.Status(got.code)
	case json.Unmarshal(got.body.Bytes[:got.fields], &answer) != nil:
		return answer, ErrNoReply
	case call.Into != nil:
		*call.Into = append(*call.Into, got.body.Bytes[got.fields:]...)
	}
	return answer, nil
}

// link returns nil if there is no stream.
func (c *Client) link(ctx context.Context, to route) *link {
	c.mu.Lock()
	l := c.links[to]
	if (l == nil || l.life.Err() != nil) && c.life.Err() == nil {
		l = &link{dialled: make(chan struct{}), waiting: map[uint64]chan reply{}}
		l.life, l.end = context.WithCancel(c.life)
		c.links[to] = l
		c.running.Go(func() { c.run(l, to.node) })
	}
	c.mu.Unlock()
	if l != nil {
		select {
		case <-l.dialled:
			return l
		case <-l.life.Done():
		case <-ctx.Done():
		}
	}
	return nil
}

func (c *Client) run(l *link, node string) {
	defer l.end()
	ctx, cancel := context.WithTimeout(l.life, dialTimeout)
	conn, err := c.dial(ctx, node)
	if cancel(); err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(l.life, func() { conn.Close() })()
	l.stream = newStream(conn)
	close(l.dialled)
	for {
		var got reply
		if got.header, err = l.stream.readHeader(); err != nil {
			return
		}
		if got.body, err = l.stream.readBody(got.header); err != nil {
			return
		}
		if caller := l.forget(got.id); caller != nil {
			caller <- got
		} else {
			got.body.Release()
		}
	}
}

func (l *link) forget(id uint64) chan reply {
	l.mu.Lock()
	defer l.mu.Unlock()
	caller := l.waiting[id]
	delete(l.waiting, id)
	return caller
}

func (l *link) call(ctx context.Context, h header, fields, payload []byte) (reply, error) {
	replied := make(chan reply, 1)
	l.mu.Lock()
	l.lastID++
	h.id, l.waiting[l.lastID] = l.lastID, replied
	l.mu.Unlock()
	defer l.forget(h.id)

	if l.life.Err() != nil || ctx.Err() != nil || !l.stream.write(ctx.Done(), h, fields, core.Part{Bytes: payload}) {
		return reply{}, ErrNotSent
	}
	select {
	case got := <-replied:
		return got, nil
	case <-l.life.Done():
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(l.life, cancelGrace)
		defer cancel()
		l.stream.write(grace.Done(), header{id: h.id, code: uint32(cancelCall)}, nil)
		select {
		case got := <-replied:
			return got, nil
		case <-grace.Done():
		}
	}
	if len(replied) > 0 {
		return <-replied, nil
	}
	return reply{}, ErrNoReply
}

// HangUp breaks off the streams to the nodes that keep says false of, and so
// fails their calls.
func (c *Client) HangUp(keep func(node string) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for to, l := range c.links {
		if !keep(to.node) {
			l.end()
			delete(c.links, to)
		}
	}
}

// Close fails every call, now and later.
func (c *Client) Close() {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.running.Wait()
}
