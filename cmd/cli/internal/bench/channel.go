package bench

import (
	"context"
	"crypto/rand"

	"github.com/galgo-mq/galgo/sdk/client"
)

// channel is one client's way to its partition. It builds its batch once, so
// that the client's own work hides little of the server's.
type channel interface {
	send(ctx context.Context) (offset uint64, err error)
	// poll asks for a batch's worth of messages.
	poll(ctx context.Context, offset uint64) (polled, error)
	close()
}

// polled is what a worker checks of a read. The rest is zero if count is.
type polled struct {
	count, first, last uint64
	lastSize           int
}

// place names a worker's partition.
type place struct {
	stream, topic string
	partition     uint32
}

// frameChannel speaks the binary protocol, over any transport.
type frameChannel struct {
	client    *client.Client
	partition *client.Partition
	load      Load
	batch     client.Batch
	polled    client.Polled
}

func (s *server) openFrames(ctx context.Context, at place, load Load) (channel, error) {
	c := &frameChannel{load: load}
	payload := make([]byte, load.Size)
	for range load.Batch {
		rand.Read(payload)
		if err := c.batch.Append(client.Record{Payload: payload}); err != nil {
			return nil, err
		}
	}
	var err error
	if c.client, err = s.connect(ctx); err != nil {
		return nil, err
	}
	c.partition = c.client.Partition(at.stream, at.topic, at.partition)
	return c, nil
}

func (c *frameChannel) send(ctx context.Context) (uint64, error) {
	return c.partition.Send(ctx, &c.batch)
}

func (c *frameChannel) poll(ctx context.Context, offset uint64) (polled, error) {
	const replyFields = 64
	request := client.PollRequest{From: client.AtOffset(offset), MaxMessages: c.load.Batch, MaxBytes: int(c.load.batchBytes()) + replyFields}
	if err := c.partition.Poll(ctx, request, &c.polled); err != nil || len(c.polled.Messages) == 0 {
		return polled{}, err
	}
	messages := c.polled.Messages
	last := &messages[len(messages)-1]
	return polled{uint64(len(messages)), messages[0].Offset, last.Offset, len(last.Payload)}, nil
}

func (c *frameChannel) close() { _ = c.client.Close() }
