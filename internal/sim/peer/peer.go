// Package peer is a client for tests of a broker. It sends exactly the frames
// that a test gives it, in either dialect, and retries nothing.
package peer

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Dialer opens a connection to the broker under test.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// Peer is one connection, and the identity that it writes into its frames.
type Peer struct {
	T       testing.TB
	Conn    net.Conn
	Dialect wire.Dialect
	Client  wire.ClientID
	Secret  wire.BindSecret
	Session uint64
	// Request is the last number used, and Fence goes into each 0.12 header.
	Request uint64
	Fence   wire.Fence

	dial    Dialer
	replies chan Reply
	// ear is full while the peer is deaf.
	ear chan struct{}
}

// Reply is a frame from the broker.
type Reply struct {
	wire.ReplyHeader
	// Outcome is the status, from the header, the result section or an eviction.
	Outcome  wire.Status
	Eviction wire.EvictionReason
	Payload  []byte
	// Closed says instead that the connection has ended.
	Closed bool
}

// Dial returns a peer that has not logged in. It is closed when the test ends.
func Dial(t testing.TB, dial Dialer, dialect wire.Dialect) *Peer {
	t.Helper()
	p := &Peer{T: t, Dialect: dialect, dial: dial, ear: make(chan struct{}, 1)}
	rand.Read(p.Client[:])
	rand.Read(p.Secret[:])
	p.Redial()
	return p
}

// Redial replaces the connection, and keeps the identity.
func (p *Peer) Redial() {
	p.T.Helper()
	if p.Conn != nil {
		p.Conn.Close()
	}
	conn, err := p.dial(p.T.Context(), "")
	if err != nil {
		p.T.Fatal(err)
	}
	p.Conn, p.replies = conn, make(chan Reply, 1024)
	p.T.Cleanup(func() { conn.Close() })
	go readReplies(conn, p.replies, p.ear)
}

// Deafen leaves the broker's next reply half read, until hear is called.
func (p *Peer) Deafen() (hear func()) {
	p.ear <- struct{}{}
	return func() { <-p.ear }
}

func readReplies(conn net.Conn, replies chan<- Reply, ear chan struct{}) {
	defer close(replies)
	for {
		header := make([]byte, wire.HeaderSize)
		if _, err := io.ReadFull(conn, header); err != nil {
			return
		}
		ear <- struct{}{}
		<-ear
		kind, size := wire.PeekFrame(header)
		body := make([]byte, size-wire.HeaderSize)
		if _, err := io.ReadFull(conn, body); err != nil {
			return
		}
		replies <- parseReply(kind, header, body)
	}
}

func parseReply(kind wire.FrameKind, header, body []byte) Reply {
	if kind == wire.FrameEviction {
		reason := wire.ParseEviction(header).Reason
		return Reply{Eviction: reason, Outcome: reason.Status()}
	}
	reply := Reply{ReplyHeader: wire.ParseReplyHeader(header)}
	if reply.Outcome = reply.Status; reply.Status == wire.StatusOK {
		var err error
		if reply.Outcome, reply.Payload, err = wire.CutResult(body, reply.Operation); err != nil {
			reply.Outcome = wire.StatusError
		}
	}
	return reply
}

// Encode returns a body's bytes, and none for nil.
func (p *Peer) Encode(body wire.Body) []byte {
	p.T.Helper()
	if body == nil {
		return nil
	}
	encoded, err := wire.Append(nil, p.Dialect, body)
	if err != nil {
		p.T.Fatalf("encoding a %T: %v", body, err)
	}
	return encoded
}

// Header returns that of the next request.
func (p *Peer) Header(command wire.Command) wire.RequestHeader {
	header := wire.RequestHeader{Client: p.Client}
	if header.SetCommand(command); command != wire.CommandLogin {
		p.Request++
		header.Session, header.Request = p.Session, p.Request
	}
	if p.Dialect != wire.V011 {
		header.Fence = p.Fence
	}
	return header
}

// Assemble returns a frame, and sets its size.
func Assemble(header wire.RequestHeader, body []byte) []byte {
	frame := append(make([]byte, wire.HeaderSize), body...)
	header.Size = uint32(len(frame))
	header.Put(frame)
	return frame
}

// Frame returns the next request, to send now or later, once or more.
func (p *Peer) Frame(command wire.Command, body wire.Body) []byte {
	p.T.Helper()
	return Assemble(p.Header(command), p.Encode(body))
}

// Post writes bytes, and awaits no reply.
func (p *Peer) Post(frame []byte) {
	p.T.Helper()
	if _, err := p.Conn.Write(frame); err != nil {
		p.T.Fatalf("writing a frame: %v", err)
	}
}

// Next awaits the next frame.
func (p *Peer) Next() Reply {
	reply, open := <-p.replies
	reply.Closed = !open
	return reply
}

// Unread returns how many frames have come and not been taken by Next.
func (p *Peer) Unread() int { return len(p.replies) }

// Exchange posts a frame and awaits the next.
func (p *Peer) Exchange(frame []byte) Reply {
	p.T.Helper()
	p.Post(frame)
	reply := p.Next()
	if reply.Closed {
		p.T.Fatal("the connection closed before the reply")
	}
	return reply
}

// Call makes a request.
func (p *Peer) Call(command wire.Command, body wire.Body) Reply {
	p.T.Helper()
	return p.Exchange(p.Frame(command, body))
}

// Expect makes a request, and fails the test on any other outcome.
func (p *Peer) Expect(want wire.Status, command wire.Command, body wire.Body) Reply {
	p.T.Helper()
	reply := p.Call(command, body)
	if reply.Outcome != want {
		p.T.Fatalf("command %d with %+.60v: got %v, want %v", command, body, reply.Outcome, want)
	}
	return reply
}

// Do makes a request that must succeed, and decodes its reply unless into is nil.
func (p *Peer) Do(command wire.Command, body, into wire.Body) {
	p.T.Helper()
	if reply := p.Expect(wire.StatusOK, command, body); into != nil {
		p.Decode(reply, into)
	}
}

// Decode fails the test unless the reply is a success with that body.
func (p *Peer) Decode(reply Reply, into wire.Body) {
	p.T.Helper()
	if reply.Outcome != wire.StatusOK {
		p.T.Fatalf("got %v, want a %T", reply.Outcome, into)
	}
	if err := wire.Decode(reply.Payload, p.Dialect, into); err != nil {
		p.T.Fatalf("decoding a %T from %d bytes: %v", into, len(reply.Payload), err)
	}
}

// SDK is what a peer calls itself.
var SDK = wire.SDK{Name: "peer", Version: "1"}

// TryLogin takes the session if the login succeeds.
func (p *Peer) TryLogin(username, password string) Reply {
	p.T.Helper()
	reply := p.Call(wire.CommandLogin, &wire.Login{SDK: SDK, BindSecret: p.Secret, Username: username, Secret: password})
	if reply.Outcome == wire.StatusOK {
		var loggedIn wire.LoggedIn
		p.Decode(reply, &loggedIn)
		p.Session = loggedIn.Session
	}
	return reply
}

// Login must succeed.
func (p *Peer) Login(username, password string) *Peer {
	p.T.Helper()
	if reply := p.TryLogin(username, password); reply.Outcome != wire.StatusOK {
		p.T.Fatalf("logging in as %s: %v", username, reply.Outcome)
	}
	return p
}

// Rebind asks for the session on a new connection.
func (p *Peer) Rebind() wire.Status {
	p.T.Helper()
	p.Redial()
	return p.Call(wire.CommandBind, &wire.Bind{SDK: SDK, Client: p.Client, Session: p.Session, BindSecret: p.Secret}).Outcome
}

// Batch returns a sealed batch with a message for each payload.
func Batch(header wire.BatchHeader, payloads ...string) []byte {
	batch := make([]byte, wire.BatchHeaderSize)
	for i, payload := range payloads {
		batch = wire.AppendMessage(batch, &wire.Message{OffsetDelta: uint32(i), Payload: []byte(payload)})
	}
	wire.SealBatch(batch, header)
	return batch
}

// Payloads returns those of the batches in a reply.
func (p *Peer) Payloads(batches []byte) (payloads []string) {
	p.T.Helper()
	for len(batches) > 0 {
		_, messages, rest, err := wire.CutBatch(batches)
		for batches = rest; err == nil && len(messages) > 0; {
			var message wire.Message
			message, messages, err = wire.CutMessage(messages)
			payloads = append(payloads, string(message.Payload))
		}
		if err != nil {
			p.T.Fatalf("reading batches: %v", err)
		}
	}
	return payloads
}
