package frames

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"

	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// bufferSize lets a small request arrive in one read.
	bufferSize = 8 << 10
	// firstStep is how much is allocated for a body before any of it has come.
	firstStep = 64 << 10
	// stride is how much of a body must come to count as progress.
	stride = 64 << 10
)

// input reads frames from a socket.
type input struct {
	server *Server
	socket net.Conn
	// acknowledge has the kernel confirm what has come, without its usual delay.
	// A client under Nagle's rule holds back the end of its frame until then.
	acknowledge func()
	// waitingSince is the sweep at which it began to wait in the middle of a frame.
	waitingSince atomic.Int64
	// progressAt is the sweep at which a body that holds budget last made progress.
	progressAt atomic.Int64

	buffer     [bufferSize]byte
	start, end int
	// largest is the size of the largest body that the client has delivered.
	largest int
	// unread is what is left of a body that got no budget.
	unread int
}

func (in *input) init(server *Server, socket net.Conn) {
	in.server, in.socket, in.acknowledge = server, socket, quickAcknowledger(socket)
}

// readHeader returns bytes that are valid until the next read.
func (in *input) readHeader() ([]byte, error) {
	if in.end-in.start < wire.HeaderSize {
		in.start, in.end = 0, copy(in.buffer[:], in.buffer[in.start:in.end])
	}
	for in.end-in.start < wire.HeaderSize {
		read := in.readRest
		if in.end == 0 {
			read = in.socket.Read
		}
		n, err := read(in.buffer[in.end:])
		if in.end += n; err != nil && in.end < wire.HeaderSize {
			return nil, err
		}
	}
	in.start += wire.HeaderSize
	return in.buffer[in.start-wire.HeaderSize : in.start], nil
}

// peekFrame returns the next frame if all of it has been read, or else nil.
func (in *input) peekFrame() []byte {
	next := in.buffer[in.start:in.end]
	if len(next) < wire.HeaderSize {
		return nil
	}
	if _, size := wire.PeekFrame(next); int64(size) > int64(len(next)) {
		return nil
	}
	return next
}

// readRest reads in the middle of a frame.
func (in *input) readRest(into []byte) (int, error) {
	in.acknowledge()
	in.waitingSince.Store(in.server.now.Load())
	n, err := in.socket.Read(into)
	if in.waitingSince.Store(0); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// readBody takes a header's word only for twice what the client has proved, by
// this body or an earlier one.
func (in *input) readBody(ctx context.Context, link *Link, x *exchange, size int) error {
	for filled := 0; filled < size; {
		room := min(size, max(firstStep, 2*in.largest, 2*filled))
		if room > bufferSize {
			if err := in.server.budget.charge(ctx, link, x, room); err != nil {
				in.unread = size - filled
				return err
			}
		}
		if x.body == nil {
			x.body = bufpool.Get(room)
		} else {
			x.body = x.body.Extend(room - filled)
		}
		x.Body = x.body.Bytes
		if err := in.fill(x.Body[filled:], x.charged > 0); err != nil {
			return err
		}
		filled = room
	}
	in.largest = max(in.largest, size)
	return nil
}

// skipBody passes over the rest of a body that got no budget.
func (in *input) skipBody() error {
	for in.unread > in.end-in.start {
		in.unread -= in.end - in.start
		n, err := in.readRest(in.buffer[:])
		if in.start, in.end = 0, n; err != nil && n < in.unread {
			return err
		}
	}
	in.start += in.unread
	return nil
}

func (in *input) fill(room []byte, holdsBudget bool) error {
	filled := copy(room, in.buffer[in.start:in.end])
	in.start += filled
	if holdsBudget {
		defer in.progressAt.Store(0)
	}
	for milestone := 0; filled < len(room); {
		if holdsBudget && filled >= milestone {
			milestone = filled + stride
			in.progressAt.Store(in.server.now.Load())
		}
		n, err := in.readRest(room[filled:])
		if filled += n; err != nil && filled < len(room) {
			return err
		}
	}
	return nil
}
