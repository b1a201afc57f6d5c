package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// maxReplySize leaves room for the largest message and a fetch's table.
	maxReplySize      = 64 << 20
	maxLoginReplySize = 16 << 10
	readBufferSize    = 16 << 10
	// trustedSize is the most that is allocated on a header's word alone.
	trustedSize = 2 << 20
)

var errNotABroker = errors.New("the peer does not speak the broker's binary protocol")

// readReplies completes calls until the connection fails.
func (c *conn) readReplies() {
	reader := bufio.NewReaderSize(c.socket, readBufferSize)
	header := make([]byte, wire.HeaderSize)
	for {
		if err := c.readReply(reader, header); err != nil {
			c.fail(err)
			return
		}
		if c.retired.Load() {
			c.retire()
		}
	}
}

func (c *conn) readReply(reader *bufio.Reader, header []byte) error {
	if _, err := io.ReadFull(reader, header); err != nil {
		return err
	}
	kind, size := wire.PeekFrame(header)
	limit := uint32(maxLoginReplySize)
	if c.loggedIn.Load() {
		limit = maxReplySize
	}
	switch {
	case kind == wire.FrameEviction:
		return wire.ParseEviction(header).Reason.Status()
	case kind != wire.FrameReply || size < wire.HeaderSize:
		return errNotABroker
	case size > limit:
		return fmt.Errorf("a reply of %d bytes exceeds the limit of %d", size, limit)
	}
	reply, length := wire.ParseReplyHeader(header), int(size-wire.HeaderSize)
	c.replies.Add(1)
	call := c.take(reply.Request)
	if call == nil {
		_, err := reader.Discard(length)
		return err
	}

	var err error
	call.reply = reply
	call.body, err = readBody(reader, call.body[:0], length)
	if sent := &call.header; err == nil && reply.Committed &&
		(reply.Client != sent.Client || reply.Checksum != sent.Checksum || reply.Incarnation != sent.Fence.Incarnation) {
		err = errors.New("the broker confirmed a write that was not ours")
	}
	if err != nil {
		c.fail(err)
		call.err = c.err
	}
	call.done <- struct{}{}
	return err
}

func readBody(reader io.Reader, body []byte, length int) ([]byte, error) {
	for have := 0; have < length; have = len(body) {
		next := min(length, max(cap(body), 2*have, trustedSize))
		body = slices.Grow(body, next-have)[:next]
		if _, err := io.ReadFull(reader, body[have:]); err != nil {
			return body, err
		}
	}
	return body, nil
}
