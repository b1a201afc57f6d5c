// Package floor is the yardstick of `galgo bench`: the least that a server can
// do for the same client. For a write it reads the frame, hashes it once,
// writes it to a file and replies. It answers a read by sendfile.
//
// It is no broker. It admits anyone, holds one topic at a time, checks nothing
// and recovers nothing.
package floor

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// readBufferSize lets one read take in a small frame. Most of a large one goes
// straight to its place.
const readBufferSize = 16 << 10

type server struct {
	dir   string
	port  uint16
	topic atomic.Pointer[topic]
}

// Serve answers clients until listener is closed, with its files in dir.
// A connection that it cannot serve is closed, and the cause goes to log.
func Serve(listener *net.TCPListener, dir string, log io.Writer) error {
	s := &server{dir: dir, port: uint16(listener.Addr().(*net.TCPAddr).Port)}
	for {
		socket, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			defer socket.Close()
			c := connection{server: s, socket: socket}
			if err := c.serve(); !errors.Is(err, io.EOF) {
				fmt.Fprintln(log, err)
			}
		}()
	}
}

type connection struct {
	*server
	socket *net.TCPConn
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
	if err := wire.Decode(c.body, wire.V012, &send); err != nil {
		return err
	}
	p, err := c.partition(send.Partitioning.ID)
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
	if err := wire.Decode(c.body, wire.V012, &poll); err != nil {
		return err
	}
	p, err := c.partition(poll.Partition)
	if err != nil {
		return err
	}
	from, to, end := p.find(poll.Strategy.Value)
	polled := wire.Polled{Partition: poll.Partition, CurrentOffset: max(end, 1) - 1, Count: uint32(to.offset - from.offset), Fence: fence}
	length := to.position - from.position
	if err := c.encodeReply(&polled, length); err != nil {
		return err
	}
	return sendFile(c.socket, c.out, p.file, from.position, length)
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
		c.out, err = wire.Append(c.out, wire.V012, body)
	}
	header := c.request.Reply()
	header.Size = uint32(int64(len(c.out)) + trailing)
	header.Commit, header.Committed = fence.MetadataOp, c.request.Operation != wire.OperationRead
	header.Put(c.out)
	return err
}
