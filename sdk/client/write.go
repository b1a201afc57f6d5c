package client

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// maxCopiedBatch is the size up to which a batch is copied behind its
	// header, which costs less than a vectored write.
	maxCopiedBatch = 16 << 10
	// writeGrace is how long a write may go on after its context has ended.
	// Stopping halfway through a frame costs the connection.
	writeGrace = 250 * time.Millisecond
)

var errWriteStalled = errors.New("the broker stopped reading")

// frameWriter is the state of the socket's writing side.
type frameWriter struct {
	// lock also covers the numbering, so that numbers rise in wire order.
	lock     semaphore
	requests *atomic.Uint64
	written  atomic.Uint64 // frames
	head     []byte
	parts    [2][]byte
	vector   net.Buffers
}

// send registers call and writes r's frame. If the write fails, call says so.
func (c *conn) send(ctx context.Context, r *request, call *call) error {
	if err := c.writer.lock.acquire(ctx, c.dead); err != nil {
		return err
	}
	defer c.writer.lock.release()
	if !r.uncertain {
		r.header = c.newHeader(r)
	}
	call.header, call.deadline, call.body = r.header, time.Now().Add(r.wait+replyTimeout), r.buffer
	if !c.register(call) {
		return errStopped
	}
	r.buffer = nil
	c.write(ctx, &r.header, r.body, r.batch)
	return nil
}

func (c *conn) newHeader(r *request) wire.RequestHeader {
	h := wire.RequestHeader{
		Size:    uint32(wire.HeaderSize + len(r.body) + len(r.batch)),
		Client:  c.session.client,
		Session: c.session.number,
	}
	h.SetCommand(r.command)
	if r.command != wire.CommandLogin {
		h.Request = c.writer.requests.Add(1)
	}
	switch {
	case r.command == wire.CommandPing || r.command == wire.CommandBind:
	case h.Operation == wire.OperationRead || r.isPartitionWrite():
		h.Fence = wire.Fence{Incarnation: r.incarnation, OwnerGeneration: r.generation, MetadataOp: c.session.watermark.Load()}
	default:
		var stamp [16]byte
		rand.Read(stamp[:])
		h.Checksum = stamp
	}
	return h
}

// write needs the writer's lock.
func (c *conn) write(ctx context.Context, header *wire.RequestHeader, body, batch []byte) {
	w := &c.writer
	if ctx.Done() != nil {
		before := w.written.Load()
		defer context.AfterFunc(ctx, func() {
			time.AfterFunc(writeGrace, func() {
				if w.written.Load() == before {
					c.fail(errWriteStalled)
				}
			})
		})()
	}
	w.head = append(append(w.head[:0], make([]byte, wire.HeaderSize)...), body...)
	header.Put(w.head)
	var err error
	if len(batch) <= maxCopiedBatch {
		w.head = append(w.head, batch...)
		_, err = c.socket.Write(w.head)
	} else {
		w.parts = [2][]byte{w.head, batch}
		w.vector = w.parts[:]
		_, err = w.vector.WriteTo(c.socket)
	}
	w.written.Add(1)
	if err != nil {
		c.fail(err)
	}
}

// cancel ends the long poll that was sent with header. If the socket is too
// busy for that, the poll keeps its place until its wait is over.
func (c *conn) cancel(header wire.RequestHeader) {
	ctx, stop := context.WithTimeout(context.Background(), writeGrace)
	defer stop()
	if c.writer.lock.acquire(ctx, c.dead) != nil {
		return
	}
	defer c.writer.lock.release()
	header.Size, header.Fence = wire.HeaderSize, wire.Fence{}
	header.SetCommand(wire.CommandCancel)
	c.write(ctx, &header, nil, nil)
	c.take(header.Request)
}
