// Package floor is the yardstick of the benchmarks: the least that a server can
// do for the same client. For a write it reads the frame, hashes it once,
// writes it to a file and replies. It answers a read with one stored batch.
//
// It is no broker. It admits anyone, holds one topic in each stream, checks
// nothing and recovers nothing.
package floor

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// readBufferSize lets one read take in a small frame. Most of a large one goes
// straight to its place.
const readBufferSize = 16 << 10

// sendFileSize is where sendfile overtakes a read and a write.
const sendFileSize = 16 << 10

type server struct {
	dir  string
	port uint16

	mu sync.RWMutex
	// streams has nil for a stream with no topic.
	streams map[string]*topic
}

// Run makes dir, names its address on log, and serves until the process ends.
func Run(dir string, log io.Writer) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	fmt.Fprintf(log, "listening on tcp://%s\n", listener.Addr())
	return Serve(listener, dir, log)
}

// Serve answers clients until listener is closed, with its files in dir.
// A connection that it cannot serve is closed, and the cause goes to log.
func Serve(listener *net.TCPListener, dir string, log io.Writer) error {
	s := &server{dir: dir, port: uint16(listener.Addr().(*net.TCPAddr).Port), streams: map[string]*topic{}}
	for {
		socket, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			defer socket.Close()
			c := connection{server: s, socket: socket, dialect: wire.V012}
			if err := c.serve(); !errors.Is(err, io.EOF) {
				fmt.Fprintln(log, err)
			}
		}()
	}
}

type connection struct {
	*server
	socket  *net.TCPConn
	dialect wire.Dialect
	// The rest belongs to the current request, and is reused for the next.
	request wire.RequestHeader
	body    []byte
	out     []byte
}

func (c *connection) serve() error {
	in := bufio.NewReaderSize(c.socket, readBufferSize)
	header := make([]byte, wire.HeaderSize)
	c.out = make([]byte, wire.HeaderSize)
	for {
		if _, err := io.ReadFull(in, header); err != nil {
			return err
		}
		c.request = wire.ParseRequestHeader(header)
		if c.request.Size < wire.HeaderSize || c.request.Size > wire.MaxRequestSize {
			return wire.StatusInvalidFormat
		}
		size := int(c.request.Size - wire.HeaderSize)
		c.body = slices.Grow(c.body[:0], size)[:size]
		if _, err := io.ReadFull(in, c.body); err != nil {
			return err
		}
		if err := c.answer(); err != nil {
			return fmt.Errorf("command %d: %w", c.request.Command(), err)
		}
	}
}

func (c *connection) answer() error {
	switch c.request.Command() {
	case wire.CommandSend:
		return c.send()
	case wire.CommandPoll, wire.CommandLongPoll:
		return c.poll()
	}
	return c.pretend()
}

func (c *connection) send() error {
	var send wire.Send
	if err := wire.Decode(c.body, c.dialect, &send); err != nil {
		return err
	}
	p, err := c.partition(send.Stream, send.Partitioning.ID)
	if err != nil {
		return err
	}
	offset, err := p.append(send.Batch, send.Count)
	if err != nil {
		return err
	}
	return c.reply(&wire.Sent{{Partition: send.Partitioning.ID, BaseOffset: offset}})
}

func (c *connection) poll() error {
	var poll wire.Poll // a long poll starts alike
	if err := wire.Decode(c.body, c.dialect, &poll); err != nil {
		return err
	}
	p, err := c.partition(poll.Stream, poll.Partition)
	if err != nil {
		return err
	}
	from, to, end := p.find(poll.Strategy.Value)
	polled := wire.Polled{Partition: poll.Partition, CurrentOffset: max(end, 1) - 1, Count: uint32(to.offset - from.offset), Fence: fence}
	length := to.position - from.position
	if err := c.encodeReply(&polled, length); err != nil {
		return err
	}
	if canSendFile && length >= sendFileSize {
		return sendFile(c.socket, c.out, p.file, from.position, length)
	}
	head := len(c.out)
	c.out = slices.Grow(c.out, int(length))[:head+int(length)]
	if _, err := p.file.ReadAt(c.out[head:], from.position); err != nil {
		return err
	}
	_, err = c.socket.Write(c.out)
	return err
}

func (c *connection) reply(body wire.Body) error {
	err := c.encodeReply(body, 0)
	if err == nil {
		_, err = c.socket.Write(c.out)
	}
	return err
}

// encodeReply fills c.out with a success, of which trailing bytes are to follow.
func (c *connection) encodeReply(body wire.Body, trailing int64) (err error) {
	c.out = wire.AppendResult(c.out[:wire.HeaderSize], c.request.Operation, wire.StatusOK)
	if body != nil {
		c.out, err = wire.Append(c.out, c.dialect, body)
	}
	header := c.request.Reply()
	header.Size = uint32(int64(len(c.out)) + trailing)
	header.Commit, header.Committed = fence.MetadataOp, c.dialect != wire.V011 && c.request.Operation != wire.OperationRead
	header.Put(c.out)
	return err
}
