// Package frames serves byte streams of protocol frames.
//
// A stream has one reader at a time. The reader handles each request itself
// and writes its reply, so a cheap request changes no goroutine. A request that
// has to wait starts the next reader first, and keeps its own goroutine.
// Small replies to requests that came in one read leave in one write.
//
// No call sets a deadline. A stream notes when it began to wait for its
// client, and the server's sweep closes those that have waited too long.
package frames

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/broker/internal/dispatch"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
)

// The bounds on clients. Times are in sweeps, which are a second apart.
const (
	maxFrameBeforeLogin = 16 << 10
	maxInFlight         = 512 // requests of one connection
	loginTimeout        = 10
	stallTimeout        = 30
	// hoardTimeout is how long a body may make no progress while others wait for its budget.
	hoardTimeout = 3
)

// Server is safe for concurrent use.
type Server struct {
	dispatcher *dispatch.Dispatcher
	budget     budget
	// now counts sweeps, from 1.
	now atomic.Int64

	mu    sync.Mutex
	links map[*Link]struct{}
}

// NewServer returns a server whose Sweep must be called once a second.
func NewServer(dispatcher *dispatch.Dispatcher) *Server {
	s := &Server{dispatcher: dispatcher, links: map[*Link]struct{}{}}
	s.budget.init(dispatcher.MemoryBudget)
	s.now.Store(1)
	return s
}

// Connect admits a client, whose link must be closed.
func (s *Server) Connect(origin dispatch.Origin) (*Link, error) {
	client, err := s.dispatcher.Connect(origin)
	if err != nil {
		return nil, err
	}
	l := newLink(s, client)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links[l] = struct{}{}
	return l, nil
}

// Sweep closes the connections that have not logged in, or have stalled.
func (s *Server) Sweep() {
	s.now.Add(1)
	short := s.budget.isShort()
	if short {
		s.dispatcher.Metrics.Hit(metrics.RequestMemory)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for l := range s.links {
		l.sweep(short)
	}
}

// overdue says whether a wait that began at a sweep, or not at all if that is 0,
// has passed its limit.
func (s *Server) overdue(since *atomic.Int64, limit int64) bool {
	began := since.Load()
	return began != 0 && s.now.Load()-began > limit
}

var limitOfCause = map[error]metrics.Limit{
	errBadFrame: metrics.Frame, errNoLogin: metrics.LoginTime, errStalledSending: metrics.StalledFrame, errNotReading: metrics.UnreadReply,
}

// countLimit counts the bound that ended a stream, if one did.
func (s *Server) countLimit(cause error) {
	for known, limit := range limitOfCause {
		if errors.Is(cause, known) {
			s.dispatcher.Metrics.Hit(limit)
		}
	}
}
