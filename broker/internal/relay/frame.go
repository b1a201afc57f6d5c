// Package relay carries calls between the nodes of a cluster, many at a time
// over a stream. A call that fails says whether it may have run.
//
// One goroutine reads each stream, and its writers take turns. Each stream's
// calls under way have a lock of their own.
package relay

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The bounds of a stream.
const (
	maxFields  = 16 << 20
	maxPayload = wire.MaxRequestSize + 1<<20
	// stallTimeout is how long one frame may take to write.
	stallTimeout = 10 * time.Second
	bufferSize   = 32 << 10
	// firstStep is how much is allocated for a body before any of it has come.
	firstStep = 2 << 20
)

// Method names what a call asks for. The numbers are part of the protocol between nodes.
type Method uint32

// cancelCall ends the context of the call with the same id, which still gets its reply.
const cancelCall Method = 0

// header comes before a frame's fields, which are JSON, and its payload.
//
//	0 id   8 position   16 code   20 size of the fields   24 size of the payload
type header struct {
	id uint64
	// position is how far a call's node has applied the catalog.
	position uint64
	// code is a call's Method, or a reply's Status.
	code            uint32
	fields, payload int
}

const headerSize = 28

var (
	le          = binary.LittleEndian
	errTooLarge = errors.New("a peer sent an oversized frame")
	longAgo     = time.Unix(1, 0)
)

// stream has one reader, and any number of writers.
type stream struct {
	conn net.Conn
	in   *bufio.Reader
	// turn is a lock over out that a writer can stop waiting for.
	turn chan struct{}
	out  *bufio.Writer
}

func newStream(conn net.Conn) *stream {
	return &stream{conn, bufio.NewReaderSize(conn, bufferSize), make(chan struct{}, 1), bufio.NewWriterSize(conn, bufferSize)}
}

func (s *stream) readHeader() (header, error) {
	b, err := s.in.Peek(headerSize)
	if err != nil {
		return header{}, err
	}
	h := header{le.Uint64(b), le.Uint64(b[8:]), le.Uint32(b[16:]), int(le.Uint32(b[20:])), int(le.Uint32(b[24:]))}
	if uint(h.fields) > maxFields || uint(h.payload) > maxPayload {
		return header{}, errTooLarge
	}
	_, err = s.in.Discard(headerSize)
	return h, err
}

// readBody returns the fields, followed by the payload.
func (s *stream) readBody(h header) (*bufpool.Buffer, error) {
	size := h.fields + h.payload
	body := bufpool.Get(min(size, firstStep))
	for filled := 0; ; body = body.Extend(min(size-filled, filled)) {
		if _, err := io.ReadFull(s.in, body.Bytes[filled:]); err != nil {
			body.Release()
			return nil, err
		}
		if filled = len(body.Bytes); filled == size {
			return body, nil
		}
	}
}

// write says false if abandon is closed before its turn, so that nothing has left.
// If it fails after that, it closes the stream.
func (s *stream) write(abandon <-chan struct{}, h header, fields []byte, payload ...core.Part) bool {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-abandon:
		return false
	}
	var size int64
	for _, part := range payload {
		size += int64(len(part.Bytes)) + part.Length
	}
	_ = s.conn.SetWriteDeadline(time.Now().Add(stallTimeout))
	b := le.AppendUint64(le.AppendUint64(s.out.AvailableBuffer(), h.id), h.position)
	// The writer keeps its first error for Flush.
	_, _ = s.out.Write(le.AppendUint32(le.AppendUint32(le.AppendUint32(b, h.code), uint32(len(fields))), uint32(size)))
	_, _ = s.out.Write(fields)
	for _, part := range payload {
		if part.File == nil {
			_, _ = s.out.Write(part.Bytes)
		} else if _, err := io.CopyN(s.out, io.NewSectionReader(part.File, part.Pos, part.Length), part.Length); err != nil {
			s.conn.Close()
			break
		}
	}
	if s.out.Flush() != nil {
		s.conn.Close() // nothing can follow half a frame
	}
	return true
}
