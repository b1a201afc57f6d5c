package load

import (
	"context"
	"crypto/rand"

	"github.com/galgo-mq/galgo/sdk/client"
)

// Channel is one client's way to a topic. It builds its batch once, so that the
// client's own work hides little of the server's.
type Channel interface {
	Send(ctx context.Context, partition int) (offset uint64, err error)
	// Poll asks for a batch's worth of messages.
	Poll(ctx context.Context, partition int, offset uint64) (Polled, error)
	Close()
}

// Polled is what is checked of a read. The rest is zero if Count is.
type Polled struct {
	Count, First, Last uint64
	LastSize           int
}

// frameChannel speaks the binary protocol, over any transport.
type frameChannel struct {
	client        *client.Client
	stream, topic string
	shape         Shape
	partitions    []*client.Partition
	batch         client.Batch
	polled        client.Polled
}

// Frames returns a channel that takes over c.
func Frames(c *client.Client, stream, topic string, shape Shape) (Channel, error) {
	f := &frameChannel{client: c, stream: stream, topic: topic, shape: shape, partitions: make([]*client.Partition, shape.Partitions)}
	payload := make([]byte, shape.Size)
	for range shape.Batch {
		rand.Read(payload)
		if err := f.batch.Append(client.Record{Payload: payload}); err != nil {
			f.Close()
			return nil, err
		}
	}
	return f, nil
}

func (f *frameChannel) partition(id int) *client.Partition {
	if f.partitions[id] == nil {
		f.partitions[id] = f.client.Partition(f.stream, f.topic, uint32(id))
	}
	return f.partitions[id]
}

func (f *frameChannel) Send(ctx context.Context, partition int) (uint64, error) {
	return f.partition(partition).Send(ctx, &f.batch)
}

func (f *frameChannel) Poll(ctx context.Context, partition int, offset uint64) (Polled, error) {
	const replyFields = 64
	request := client.PollRequest{From: client.AtOffset(offset), MaxMessages: f.shape.Batch, MaxBytes: int(f.shape.BatchBytes()) + replyFields}
	if err := f.partition(partition).Poll(ctx, request, &f.polled); err != nil || len(f.polled.Messages) == 0 {
		return Polled{}, err
	}
	messages := f.polled.Messages
	last := &messages[len(messages)-1]
	return Polled{uint64(len(messages)), messages[0].Offset, last.Offset, len(last.Payload)}, nil
}

func (f *frameChannel) Close() { _ = f.client.Close() }
