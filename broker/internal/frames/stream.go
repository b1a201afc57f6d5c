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
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	maxSpareExchanges = 32
	lingerTime        = time.Second
)

// stream is one byte stream of a link.
type stream struct {
	link   *Link
	socket net.Conn
	// only says that the link has no other. life ends the waits of its requests.
	only     bool
	life     context.Context
	endWaits context.CancelFunc
	readers  sync.WaitGroup
	stopping atomic.Bool

	// in, tickets and holding belong to the current reader. holding says that
	// it has left replies in out, to share a write with the next.
	in      input
	tickets uint64
	holding bool
	out     output

	mu      sync.Mutex
	changed sync.Cond
	// answered counts the replies that had tickets.
	answered uint64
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

func newStream(link *Link, socket net.Conn, only bool) *stream {
	s := &stream{link: link, socket: socket, only: only}
	s.life, s.endWaits = context.WithCancel(context.Background())
	s.changed.L = &s.mu
	s.in.init(link.server, socket)
	s.out.init(link.server, socket)
	return s
}

func (s *stream) serve(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { s.stopReading(ctx.Err()) })()
	s.read()
	s.readers.Wait()
	s.mu.Lock()
	cause := s.cause
	s.mu.Unlock()
	s.link.server.countLimit(cause)
	if errors.Is(cause, errBadFrame) {
		s.linger()
	}
	if errors.Is(cause, io.EOF) {
		return nil
	}
	return cause
}

// linger lets the client read its refusal, which closing a socket with unread
// bytes would destroy.
func (s *stream) linger() {
	if socket, can := s.socket.(interface{ CloseWrite() error }); can && socket.CloseWrite() == nil {
		_ = s.socket.SetReadDeadline(time.Now().Add(lingerTime))
		_, _ = io.Copy(io.Discard, s.socket)
	}
}

// stopReading lets the requests under way finish.
func (s *stream) stopReading(cause error) {
	if s.only || !errors.Is(cause, io.EOF) {
		s.endWaits()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cause != nil {
		return
	}
	s.cause = cause
	s.stopping.Store(true)
	if s.socket.SetReadDeadline(time.Unix(1, 0)) != nil {
		go s.socket.Close() // nothing else ends its read
	}
}

// abort does not wait, as closing a socket may: TLS writes a last message.
func (s *stream) abort(cause error) {
	s.stopReading(cause)
	_ = s.socket.SetWriteDeadline(time.Unix(1, 0))
	go s.socket.Close()
}

// read serves requests until one of them yields, or the stream ends.
func (s *stream) read() {
	s.flush()
	for !s.stopping.Load() {
		x := s.beginExchange()
		if err := s.exchange(x); err != nil {
			s.stopReading(err)
		}
		yielded := x.yielded
		if s.endExchange(x); yielded {
			return
		}
	}
	s.flush()
}

func (s *stream) exchange(x *exchange) error {
	header, err := s.in.readHeader()
	if err != nil {
		return err
	}
	x.Header = wire.ParseRequestHeader(header)
	kind, size := wire.PeekFrame(header)
	sound := kind == wire.FrameRequest && size >= wire.HeaderSize && size <= wire.MaxRequestSize
	loggedIn := s.link.client.LoggedIn()
	if !sound || size > maxFrameBeforeLogin && !loggedIn {
		s.awaitTurn(s.tickets)
		return errors.Join(errBadFrame, s.out.write(x.Refuse(sound)))
	}
	if err := s.in.readBody(s.life, s.link, x, int(size)-wire.HeaderSize); errors.Is(err, errCannotWait) {
		return s.putOff(x)
	} else if err != nil {
		return err
	}
	if !loggedIn && x.Header.Command() == wire.CommandPing {
		s.link.welcomeAt.Store(s.link.server.now.Load())
	}

	order, ticket := s.link.client.OrderOf(&x.Header), s.tickets
	if order != dispatch.Free {
		s.tickets++
		defer s.passTurn()
	}
	if order == dispatch.RunInTurn {
		s.awaitTurn(ticket)
	}
	reply := x.Handle()
	s.releaseBody(x) // so that a client that reads no replies holds none of the budget
	if order == dispatch.ReplyInTurn {
		s.awaitTurn(ticket)
	}
	if len(reply) == 0 {
		return nil
	}
	if !x.yielded {
		if s.holding = s.nextIsQuick() && s.out.hold(reply); s.holding {
			return nil
		}
	}
	s.write(reply)
	return nil
}

// nextIsQuick says whether a whole request has been read that flushes before
// any wait for its reply.
func (s *stream) nextIsQuick() bool {
	next := s.in.peekFrame()
	if next == nil {
		return false
	}
	header := wire.ParseRequestHeader(next)
	return s.link.client.IsQuick(&header)
}

func (s *stream) flush() {
	if s.holding {
		s.holding = false
		s.write(nil)
	}
}

func (s *stream) write(reply []core.Part) {
	if err := s.out.write(reply); err != nil {
		s.abort(err) // nothing can follow half a frame
	}
}

// putOff tells the client to send a request again later.
func (s *stream) putOff(x *exchange) error {
	s.releaseBody(x)
	if err := s.in.skipBody(); err != nil {
		return err
	}
	s.awaitTurn(s.tickets)
	return s.out.write(x.PutOff())
}

func (s *stream) awaitTurn(ticket uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.answered != ticket {
		s.changed.Wait()
	}
}

func (s *stream) passTurn() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answered++
	s.changed.Broadcast()
}

func (s *stream) beginExchange() *exchange {
	select {
	case s.link.inFlight <- struct{}{}:
	default: // another stream may have taken the place that this one just left
		s.flush()
		s.link.inFlight <- struct{}{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.spare) - 1; last >= 0 {
		x := s.spare[last]
		s.spare[last], s.spare = nil, s.spare[:last]
		return x
	}
	x := &exchange{}
	x.Request = s.link.client.NewRequest(s.life, func() {
		x.yielded = true
		s.readers.Go(s.read)
	})
	x.OnStall = func() {
		if !x.yielded {
			s.flush()
		}
	}
	return x
}

func (s *stream) releaseBody(x *exchange) {
	x.body.Release()
	x.body, x.Body = nil, nil
	s.link.server.budget.release(x)
}

func (s *stream) endExchange(x *exchange) {
	s.releaseBody(x)
	x.Release()
	x.yielded = false
	<-s.link.inFlight
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.spare) < maxSpareExchanges {
		s.spare = append(s.spare, x)
	}
}
