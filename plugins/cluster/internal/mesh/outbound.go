package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"
)

const (
	// The pause before a new dial doubles from the first to the second.
	minPause = 10 * time.Millisecond
	maxPause = time.Second
	// lastWords is how long a closing link may write what is queued.
	lastWords = 100 * time.Millisecond
)

// outbound is a connection that this node dialled.
type outbound struct {
	// socket is beneath conn. Closing it never waits, as closing TLS may.
	conn, socket net.Conn
	alive        context.Context
}

// keepDialled keeps up the connection that carries our messages.
func (l *link) keepDialled() {
	pause := minPause
	for {
		out, err := l.dial(l.open, forMessages, l.called)
		if err == nil {
			began := time.Now()
			if err = l.write(out); time.Since(began) > maxPause {
				pause = minPause
			}
		}
		if l.open.Err() != nil {
			return
		}
		if errors.Is(err, context.Canceled) {
			continue
		}
		l.failed(err)
		select {
		case <-time.After(pause):
			pause = min(2*pause, maxPause)
		case <-l.called:
		case <-l.open.Done():
			return
		}
	}
}

func (l *link) failed(err error) {
	l.mu.Lock()
	l.dialProblem = err
	l.mu.Unlock()
	if why, refused := errors.AsType[refusal](err); refused {
		l.mesh.Refused.Add(1)
		if l.mesh.firstTime(l.name, string(why)) {
			l.mesh.Logger.Error("cannot work with a peer", "peer", l.name, "cause", err)
		}
	} else if l.mesh.firstTime(l.name, "") {
		l.mesh.Logger.Info("a peer is out of reach; will keep trying", "peer", l.name, "cause", err)
	}
}

// dial resolves the peer's name afresh. A signal on restart gives up an attempt
// that may be waiting on an address from before the peer came up.
func (l *link) dial(ctx context.Context, purpose string, restart <-chan struct{}) (outbound, error) {
	address, _ := l.mesh.node.Address(l.name)
	l.mu.Lock()
	address = cmp.Or(address, l.latest.Address)
	l.mu.Unlock()
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return outbound{}, errUnknownNode
	}
	socket, err := l.connect(ctx, address, restart)
	if err != nil {
		return outbound{}, fmt.Errorf("cannot connect to %s: %w", address, plainly(err))
	}
	h, err := l.mesh.shake(ctx, socket, func(h *handshake) error { return h.dial(l.name, host, purpose) })
	out := outbound{conn: h.conn, socket: socket}
	if h.proved && h.other.From == l.name {
		out.alive = l.met(h.other)
	}
	if err != nil {
		return outbound{}, fmt.Errorf("no handshake with %s: %w", address, plainly(err))
	}
	return out, nil
}

func (l *link) connect(ctx context.Context, address string, restart <-chan struct{}) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, l.mesh.Patience)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		select {
		case <-restart:
			cancel()
		case <-ctx.Done():
		}
	}()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	cancel()
	<-watched
	return socket, err
}

// write sends the queue's messages until the connection ends.
func (l *link) write(out outbound) error {
	l.mu.Lock()
	l.dialProblem = nil
	l.mu.Unlock()
	l.queue.setOpen(true)
	defer l.queue.setOpen(false)
	l.mesh.forgetProblems(l.name)
	l.mesh.Logger.Info("connected to a peer", "peer", l.name)

	defer context.AfterFunc(out.alive, func() {
		if l.open.Err() == nil {
			out.socket.Close()
		} else {
			_ = out.socket.SetWriteDeadline(time.Now().Add(lastWords))
		}
	})()
	var silence error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		silence = l.watch(out)
		out.socket.Close()
	}()
	err := l.pump(out.conn, ended)
	out.socket.Close()
	if <-ended; err == nil || errors.Is(err, net.ErrClosed) {
		err = silence
	}
	if errors.Is(err, net.ErrClosed) {
		err = errSilent
	}
	return fmt.Errorf("the connection broke: %w", plainly(err))
}

func (l *link) pump(conn net.Conn, ended <-chan struct{}) error {
	beat := time.NewTicker(l.mesh.beat())
	defer beat.Stop()
	var (
		messages, note batch
		told           string
	)
	for last := false; !last; {
		due := false
		select {
		case <-l.queue.filled:
		case <-beat.C:
			due = true
		case <-l.open.Done():
			last = true
		case <-ended:
			return nil
		}
		l.queue.swap(&messages)
		// The peer hears of our cluster before any message that was sent in the knowledge of it.
		if id := l.mesh.node.ClusterID(); id != told || (due && messages.size == 0) {
			note.addNote(id)
			if _, err := note.flush(conn); err != nil {
				return err
			}
			told = id
		}
		written, err := messages.flush(conn)
		if l.mesh.Sent.Add(uint64(written)); err != nil {
			return err
		}
	}
	return nil
}

// watch returns when the peer no longer shows that it reads.
func (l *link) watch(out outbound) error {
	signs := make([]byte, 64)
	for {
		_ = out.conn.SetReadDeadline(time.Now().Add(l.mesh.Patience))
		if _, err := out.conn.Read(signs); err != nil {
			if errors.Is(plainly(err), errSilent) {
				l.presumeDead(out.alive)
			}
			return err
		}
	}
}

func (l *link) dialStream(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.open, cancel)()
	out, err := l.dial(ctx, forStream, nil)
	if err != nil {
		return nil, err
	}
	release := context.AfterFunc(out.alive, func() { out.socket.Close() })
	if plain, is := out.conn.(*net.TCPConn); is {
		return &plainStream{plain, release}, nil
	}
	return &securedStream{out.conn, out.socket, release}, nil
}

// plainStream embeds the concrete type, which is what keeps writev.
type plainStream struct {
	*net.TCPConn
	release func() bool
}

func (s *plainStream) Close() error {
	s.release()
	return s.TCPConn.Close()
}

type securedStream struct {
	net.Conn
	socket  net.Conn
	release func() bool
}

func (s *securedStream) Close() error {
	s.release()
	return s.socket.Close()
}
