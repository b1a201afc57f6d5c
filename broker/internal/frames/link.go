package frames

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/broker/internal/dispatch"
)

// The reasons for which the broker closes a stream.
var (
	errNoLogin        = errors.New("the client did not log in in time")
	errStalledSending = errors.New("the client stalled in the middle of a frame")
	errNotReading     = errors.New("the client does not read its replies")
	errBadFrame       = errors.New("the client sent a malformed or oversized frame")
)

// Link is one client's connection, with one stream of frames or several.
type Link struct {
	server *Server
	client *dispatch.Client
	// welcomeAt is the last sweep at which it was new, logged in, or pinging.
	welcomeAt atomic.Int64
	inFlight  chan struct{}
	done      chan struct{}
	serving   sync.WaitGroup
	closing   sync.Once
	// awaitsBudget is guarded by the budget's lock.
	awaitsBudget bool

	mu      sync.Mutex
	streams map[*stream]struct{}
	cause   error
}

func newLink(server *Server, client *dispatch.Client) *Link {
	l := &Link{server: server, client: client, inFlight: make(chan struct{}, maxInFlight), done: make(chan struct{}), streams: map[*stream]struct{}{}}
	l.welcomeAt.Store(server.now.Load())
	return l
}

// ServeOnly serves the link's one stream, whose end means that the client has
// left. It returns, having closed socket, after that or once ctx is done, when
// the requests under way are answered.
func (l *Link) ServeOnly(ctx context.Context, socket net.Conn) error {
	return l.serve(ctx, newStream(l, socket, true))
}

// ServeStream serves one of several, on which the client may end its side and still wait.
func (l *Link) ServeStream(ctx context.Context, socket net.Conn) error {
	return l.serve(ctx, newStream(l, socket, false))
}

func (l *Link) serve(ctx context.Context, s *stream) error {
	defer s.socket.Close()
	defer s.endWaits()
	l.mu.Lock()
	if l.cause != nil {
		defer l.mu.Unlock()
		return l.cause
	}
	l.streams[s] = struct{}{}
	l.serving.Add(1)
	l.mu.Unlock()
	defer l.serving.Done()

	err := s.serve(ctx)

	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.streams, s)
	return err
}

// Done is closed once the link takes no more streams.
func (l *Link) Done() <-chan struct{} { return l.done }

// Close breaks off its streams, and waits for their requests.
func (l *Link) Close() error {
	l.closing.Do(func() {
		l.abort(net.ErrClosed)
		l.serving.Wait()
		l.client.Close()
		l.server.mu.Lock()
		defer l.server.mu.Unlock()
		delete(l.server.links, l)
	})
	return nil
}

func (l *Link) abort(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cause != nil {
		return
	}
	l.cause = cause
	close(l.done)
	for s := range l.streams {
		s.abort(cause)
	}
}

func (l *Link) sweep(budgetIsShort bool) {
	if why := l.client.Retired(); why != nil {
		l.abort(why)
	}
	if l.client.LoggedIn() {
		l.welcomeAt.Store(l.server.now.Load())
	}
	if l.server.overdue(&l.welcomeAt, loginTimeout) {
		l.abort(errNoLogin)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for s := range l.streams {
		if l.server.overdue(&s.in.waitingSince, stallTimeout) || budgetIsShort && l.server.overdue(&s.in.progressAt, hoardTimeout) {
			s.abort(errStalledSending)
		} else if l.server.overdue(&s.out.waitingSince, stallTimeout) {
			s.abort(errNotReading)
		}
	}
}
