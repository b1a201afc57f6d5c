// Package frames serves byte streams of protocol frames.
//
// A connection has one reader at a time. The reader handles each request itself
// and writes its reply, so a cheap request changes no goroutine. A request that
// has to wait starts the next reader first, and keeps its own goroutine.
//
// No call sets a deadline. A connection notes when it began to wait for its
// client, and the server's sweep closes those that have waited too long.
package frames

import (
	"context"
	"net"
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/broker/internal/dispatch"
)

// The bounds on clients. Times are in sweeps, which are a second apart.
const (
	maxFrameBeforeLogin = 16 << 10
	maxInFlight         = 512 // requests of one connection
	maxRequestBytes     = 128 << 20
	loginTimeout        = 10
	stallTimeout        = 30
)

// Server is safe for concurrent use.
type Server struct {
	dispatcher *dispatch.Dispatcher
	budget     budget
	// now counts sweeps, from 1.
	now atomic.Int64

	mu    sync.Mutex
	conns map[*conn]struct{}
}

// NewServer returns a server whose Sweep must be called once a second.
func NewServer(dispatcher *dispatch.Dispatcher) *Server {
	s := &Server{dispatcher: dispatcher, conns: map[*conn]struct{}{}}
	s.budget.init(maxRequestBytes)
	s.now.Store(1)
	return s
}

// Serve returns, having closed socket, when the client has left or ctx is done,
// and the requests under way are answered.
func (s *Server) Serve(ctx context.Context, socket net.Conn, origin dispatch.Origin) error {
	defer socket.Close()
	origin.Local, origin.Remote = socket.LocalAddr(), socket.RemoteAddr()
	client, err := s.dispatcher.Connect(origin)
	if err != nil {
		return err
	}
	defer client.Close()
	c := newConn(s, socket, client)
	s.mu.Lock()
	s.conns[c] = struct{}{}
	s.mu.Unlock()

	err = c.serve(ctx)

	s.mu.Lock()
	delete(s.conns, c)
	s.mu.Unlock()
	return err
}

// Sweep closes the connections that have not logged in, or have stalled.
func (s *Server) Sweep() {
	now := s.now.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		if c.client.LoggedIn() {
			c.welcomeAt.Store(now)
		}
		overdue := func(since *atomic.Int64, limit int64) bool {
			began := since.Load()
			return began != 0 && now-began > limit
		}
		switch {
		case overdue(&c.welcomeAt, loginTimeout):
			c.abort(errNoLogin)
		case overdue(&c.in.waitingSince, stallTimeout):
			c.abort(errStalledSending)
		case overdue(&c.out.waitingSince, stallTimeout):
			c.abort(errNotReading)
		}
	}
}
