package relay

import (
	"bytes"
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
)

// tape is a connection that reads from one buffer and writes to another.
type tape struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (t *tape) Read(b []byte) (int, error)     { return t.in.Read(b) }
func (t *tape) Write(b []byte) (int, error)    { return t.out.Write(b) }
func (*tape) Close() error                     { return nil }
func (*tape) SetReadDeadline(time.Time) error  { return nil }
func (*tape) SetWriteDeadline(time.Time) error { return nil }

// framesIn returns the header and payload of each whole frame, and says whether they are all.
func framesIn(b []byte) (frames map[header][]string, whole bool) {
	frames = map[header][]string{}
	for s := newStream(&tape{in: bytes.NewReader(b)}); len(b) > 0; {
		h, err := s.readHeader()
		if err != nil {
			return frames, false
		}
		body, err := s.readBody(h)
		if err != nil {
			return frames, false
		}
		frames[h], b = append(frames[h], string(body.Bytes[h.fields:])), b[headerSize+len(body.Bytes):]
		body.Release()
	}
	return frames, true
}

// Whatever a peer sends, it gets whole replies, and only to calls that it made.
func FuzzCalls(f *testing.F) {
	const echo = 1
	server := &Server{Admit: func(context.Context, uint64) error { return nil }}
	Handle(server, echo, func(_ context.Context, call *Incoming, number *int) (int, error) {
		call.Reply = []core.Part{{Bytes: call.Payload}}
		return *number, nil
	})
	seed := &tape{}
	for id, method := range []Method{echo, cancelCall, 99, echo} {
		newStream(seed).write(nil, header{id: uint64(id), code: uint32(method)}, []byte("7"), core.Part{Bytes: []byte("payload")})
		f.Add(bytes.Clone(seed.out.Bytes()))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		conn := &tape{in: bytes.NewReader(input)}
		server.Serve(t.Context(), "peer", conn)
		calls, _ := framesIn(input)
		replies, whole := framesIn(conn.out.Bytes())
		if !whole {
			t.Fatal("a reply was cut short")
		}
		for reply, payloads := range replies {
			asked := false
			for call, sent := range calls {
				for _, payload := range sent {
					asked = asked || call.id == reply.id && (reply.code != 0 || payload == payloads[0])
				}
			}
			if !asked {
				t.Errorf("%+v answers no call", reply)
			}
		}
	})
}

func TestABodyBeyondTheFirstStepArrivesWhole(t *testing.T) {
	conn, payload := &tape{}, bytes.Repeat([]byte("abc"), 2*firstStep)
	newStream(conn).write(nil, header{}, nil, core.Part{Bytes: payload})
	if frames, _ := framesIn(conn.out.Bytes()); len(frames) != 1 || frames[header{payload: len(payload)}][0] != string(payload) {
		t.Error("it was changed")
	}
}
