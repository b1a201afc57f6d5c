package moduletest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// peer speaks raw frames. Unlike the Go client it never tries again, which
// would hide what a transport loses.
type peer struct {
	t        testing.TB
	conn     net.Conn
	dialect  wire.Dialect
	header   wire.RequestHeader
	patience time.Duration
	// replies is closed when the connection has ended, as readErr says.
	replies chan reply
	readErr error
	busy    sync.WaitGroup
}

type reply struct {
	wire.ReplyHeader
	payload []byte
	// err is the status, unless that is OK.
	err error
}

func (s subject) connect(t testing.TB, broker Broker, dialect wire.Dialect) *peer {
	t.Helper()
	if broker.Address == "" {
		t.Fatalf("the transport has not called Host.Listening")
	}
	p := &peer{t: t, dialect: dialect, patience: s.patience, replies: make(chan reply)}
	rand.Read(p.header.Client[:])
	s.succeed(t, "dialling", func(ctx context.Context) (err error) {
		p.conn, err = s.dial(ctx, broker.Address)
		return err
	})
	p.busy.Go(func() {
		defer close(p.replies)
		for p.readErr == nil {
			var r reply
			if r, p.readErr = readReply(p.conn); p.readErr == nil {
				p.replies <- r
			}
		}
	})
	t.Cleanup(p.leave)
	return p
}

func (p *peer) leave() {
	p.conn.Close()
	for range p.replies {
		continue
	}
	p.busy.Wait()
}

func (s subject) login(t testing.TB, broker Broker, dialect wire.Dialect) *peer {
	t.Helper()
	p := s.connect(t, broker, dialect)
	login := wire.Login{SDK: wire.SDK{Name: "moduletest", Version: "1"}, Username: broker.Username, Secret: broker.Password}
	rand.Read(login.BindSecret[:])
	var loggedIn wire.LoggedIn
	p.call("a login", wire.CommandLogin, &login, &loggedIn)
	p.header.Session = loggedIn.Session
	return p
}

func readReply(conn net.Conn) (r reply, err error) {
	header := make([]byte, wire.HeaderSize)
	if _, err := io.ReadFull(conn, header); err != nil {
		return r, err
	}
	switch kind, size := wire.PeekFrame(header); {
	case kind == wire.FrameEviction:
		return reply{err: wire.ParseEviction(header).Reason.Status()}, nil
	case kind != wire.FrameReply || size < wire.HeaderSize || size > wire.MaxRequestSize:
		return r, fmt.Errorf("a header of kind %d and size %d is no reply", kind, size)
	}
	r.ReplyHeader = wire.ParseReplyHeader(header)
	body := make([]byte, r.Size-wire.HeaderSize)
	if _, err := io.ReadFull(conn, body); err != nil {
		return r, err
	}
	status := r.Status
	if status == wire.StatusOK {
		status, r.payload, err = wire.CutResult(body, r.Operation)
	}
	if status != wire.StatusOK {
		r.err = status
	}
	return r, err
}

// frame returns the next request. They are numbered from the login's 0.
func (p *peer) frame(command wire.Command, body wire.Body) []byte {
	p.t.Helper()
	frame := make([]byte, wire.HeaderSize)
	if body != nil {
		var err error
		if frame, err = wire.Append(frame, p.dialect, body); err != nil {
			p.t.Fatalf("encoding %T: %v", body, err)
		}
	}
	p.header.SetCommand(command)
	p.header.Size = uint32(len(frame))
	p.header.Put(frame)
	p.header.Request++
	return frame
}

// write makes one Write of each piece, without waiting: a transport may take
// no more until replies are read. A failure shows as a missing reply. Call it
// again only when a reply shows that the last piece has gone.
func (p *peer) write(pieces ...[]byte) {
	p.busy.Go(func() {
		for _, piece := range pieces {
			if _, err := p.conn.Write(piece); err != nil {
				return
			}
		}
	})
}

var errSilence = errors.New("nothing came in time")

func (p *peer) next() (reply, error) {
	select {
	case r, open := <-p.replies:
		if !open {
			return r, fmt.Errorf("the connection ended: %w", p.readErr)
		}
		return r, nil
	case <-time.After(p.patience):
		return reply{}, errSilence
	}
}

// receive takes the next reply, which must be a success.
func (p *peer) receive(what string) reply {
	p.t.Helper()
	r, err := p.next()
	if err != nil {
		p.t.Fatalf("no reply to %s: %v", what, err)
	} else if r.err != nil {
		p.t.Fatalf("%s was refused: %v", what, r.err)
	}
	return r
}

func (p *peer) decode(r reply, into wire.Body) {
	p.t.Helper()
	if err := wire.Decode(r.payload, p.dialect, into); err != nil {
		p.t.Fatalf("a damaged %T: %v", into, err)
	}
}

func (p *peer) call(what string, command wire.Command, body, into wire.Body) {
	p.t.Helper()
	number := p.header.Request
	p.write(p.frame(command, body))
	switch r := p.receive(what); {
	case r.Request != number:
		p.t.Fatalf("%s got the reply to request %d, not %d", what, r.Request, number)
	case into != nil:
		p.decode(r, into)
	}
}
