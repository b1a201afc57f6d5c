package frames

import (
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/bufpool"
)

const (
	// chunkSize is how much is written at a time to a socket that is not plain TCP.
	chunkSize = 256 << 10
	// maxHeld bounds the replies that wait to share a write.
	maxHeld = 32 << 10
)

// output writes whole replies to a socket, one at a time.
type output struct {
	server *Server
	socket net.Conn
	// waitingSince is the sweep at which the reply being written last moved.
	waitingSince atomic.Int64

	mu sync.Mutex
	// send is the fastest way that the socket allows. It may change parts.
	send   func(parts []core.Part) error
	failed error
	// held goes before the next reply, as heldPart.
	held     *bufpool.Buffer
	heldPart [1]core.Part
}

func (out *output) init(server *Server, socket net.Conn) {
	out.server, out.socket = server, socket
	if out.send = directSender(socket, out.moved); out.send == nil {
		out.send = out.copyOut
	}
}

func (out *output) moved() { out.waitingSince.Store(out.server.now.Load()) }

// hold keeps a copy of a small reply for the next write, if it can.
func (out *output) hold(parts []core.Part) bool {
	out.mu.Lock()
	defer out.mu.Unlock()
	return out.gather(parts)
}

func (out *output) gather(parts []core.Part) bool {
	var size int
	if out.held != nil {
		size = len(out.held.Bytes)
	}
	for _, part := range parts {
		if size += len(part.Bytes); part.File != nil || size > maxHeld {
			return false
		}
	}
	for _, part := range parts {
		out.held = out.held.Extend(len(part.Bytes))
		copy(out.held.Bytes[len(out.held.Bytes)-len(part.Bytes):], part.Bytes)
	}
	return true
}

// write sends what is held, and then parts.
func (out *output) write(parts []core.Part) error {
	out.mu.Lock()
	defer out.mu.Unlock()
	if out.held != nil {
		if out.gather(parts) {
			parts = nil
		}
		out.heldPart[0].Bytes = out.held.Bytes
		out.transmit(out.heldPart[:])
		out.held.Release()
		out.held, out.heldPart[0].Bytes = nil, nil
	}
	out.transmit(parts)
	return out.failed
}

func (out *output) transmit(parts []core.Part) {
	if len(parts) > 0 && out.failed == nil {
		out.moved()
		out.failed = out.send(parts)
		out.waitingSince.Store(0)
	}
}

// copyOut gathers the parts into chunks, so that a small reply is one write.
func (out *output) copyOut(parts []core.Part) error {
	var left int64
	for _, part := range parts {
		left += int64(len(part.Bytes)) + part.Length
	}
	buffer := bufpool.Get(int(min(left, chunkSize)))
	defer buffer.Release()
	for left > 0 {
		chunk := buffer.Bytes[:min(left, chunkSize)]
		for room := chunk; len(room) > 0; {
			n, err := take(&parts[0], room)
			if err != nil {
				return err
			}
			if room = room[n:]; isSpent(&parts[0]) {
				parts = parts[1:]
			}
		}
		if _, err := out.socket.Write(chunk); err != nil {
			return err
		}
		left -= int64(len(chunk))
		out.moved()
	}
	return nil
}

func isSpent(part *core.Part) bool { return len(part.Bytes) == 0 && part.Length == 0 }

// take moves the start of a part into room.
func take(part *core.Part, room []byte) (int, error) {
	if part.File == nil {
		n := copy(room, part.Bytes)
		part.Bytes = part.Bytes[n:]
		return n, nil
	}
	n, err := io.ReadFull(io.NewSectionReader(part.File, part.Pos, part.Length), room[:min(int64(len(room)), part.Length)])
	part.Pos, part.Length = part.Pos+int64(n), part.Length-int64(n)
	return n, err
}
