package dispatch

import (
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/sessions"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The bounds of one connection.
const (
	maxWaitingReads = 128
	// maxLoadedReads is how many replies may hold messages at once, so that a
	// client that reads none of them ties up little.
	maxLoadedReads = 8
)

// Origin is where a client comes from.
type Origin struct {
	// Transport is the name of the module that brought it, and Instance the id of its instance.
	Transport, Instance string
	module.Peer
	// Credential, unless nil, replaces whatever the client logs in with.
	Credential *module.Credential
}

// Client is one connection.
type Client struct {
	*Dispatcher
	id     uint32
	origin Origin

	// spoken is the dialect of its latest login.
	spoken  atomic.Uint32
	session atomic.Pointer[catalog.Session]
	// attached is the session whose groups a 0.11 data connection acts for.
	attached atomic.Pointer[catalog.Session]
	// Reads that wait for the object store have places of their own, and coldReads counts them.
	loaded, cold chan struct{}
	coldReads    atomic.Int32

	lanes lanes

	mu sync.Mutex
	// cancellable holds the long polls and fetches in flight, by request number.
	cancellable map[uint64]*Request
	picks       picks
	// unsure is the session's highest 0.11 request whose outcome it was told is unknown.
	unsure uint64
}

func newClient(d *Dispatcher, id uint32, origin Origin) *Client {
	return &Client{
		Dispatcher: d, id: id, origin: origin, cancellable: map[uint64]*Request{},
		loaded: make(chan struct{}, maxLoadedReads), cold: make(chan struct{}, maxLoadedReads),
	}
}

func (c *Client) dialect() wire.Dialect { return wire.Dialect(c.spoken.Load()) }

// LoggedIn says whether the client has a live session.
func (c *Client) LoggedIn() bool {
	session := c.session.Load()
	return session != nil && session.Ended() == 0
}

// Order says how a request keeps its place among its connection's.
type Order uint8

// The orders.
const (
	// Free requests are answered as they finish.
	Free Order = iota
	// ReplyInTurn requests may run beside earlier ones, but are answered after them.
	ReplyInTurn
	// RunInTurn requests start only when all earlier ones are answered.
	RunInTurn
)

// OrderOf returns the order of the request that is about to be handled.
func (c *Client) OrderOf(header *wire.RequestHeader) Order {
	switch {
	case c.dialect() != wire.V011:
		return Free
	case commands[header.Command()].kind == partitionWrite:
		return ReplyInTurn
	}
	return RunInTurn
}

// IsQuick says whether a request has a reply, and yields or stalls before any wait for it.
func (c *Client) IsQuick(header *wire.RequestHeader) bool {
	command := header.Command()
	return command == wire.CommandSend || command == wire.CommandStoreOffset || command == wire.CommandPoll && c.dialect() != wire.V011
}

// Close is to be called once every request has been handled.
func (c *Client) Close() {
	c.setSession(nil)
	c.Dispatcher.mu.Lock()
	defer c.Dispatcher.mu.Unlock()
	delete(c.clients, c.id)
}

// setSession also ends an earlier session that had only this connection. If
// that fails, its lease ends it.
func (c *Client) setSession(session *catalog.Session) {
	c.attached.Store(nil)
	if session != nil {
		c.mu.Lock()
		c.unsure = 0 // the numbers start again
		c.mu.Unlock()
	}
	if old := c.session.Swap(session); old != nil && !old.Bindable() && old.Ended() == 0 {
		old.Connected.Store(false)
		_, _ = sessions.End(c.Store.NewCaller(), wire.EvictNoSession, old.Number)
	}
}
