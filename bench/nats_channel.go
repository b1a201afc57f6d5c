package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/galgo-mq/galgo/internal/bench/load"
)

// natsChannel keeps one inbox and makes JetStream's requests itself, so that it
// does as little for each message as our other channels. A batch is that many
// publishes in a row, and then their acknowledgements.
type natsChannel struct {
	conn    *nats.Conn
	inbox   *nats.Subscription
	topic   string
	batch   int
	payload []byte
}

func (n natsTopics) channel(_ context.Context, name string, shape load.Shape) (load.Channel, error) {
	conn, err := n.connect()
	if err != nil {
		return nil, err
	}
	c := &natsChannel{conn: conn, topic: name, batch: shape.Batch, payload: make([]byte, shape.Size)}
	rand.Read(c.payload)
	if c.inbox, err = conn.SubscribeSync(conn.NewInbox()); err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

func (c *natsChannel) Send(ctx context.Context, partition int) (uint64, error) {
	subject := natsStream(c.topic, partition)
	for range c.batch {
		if err := c.conn.PublishRequest(subject, c.inbox.Subject, c.payload); err != nil {
			return 0, err
		}
	}
	first, last, _, err := c.receive(ctx, func(m *nats.Msg) (uint64, error) {
		var ack struct{ Seq uint64 }
		if json.Unmarshal(m.Data, &ack) != nil || ack.Seq == 0 {
			return 0, fmt.Errorf("a publish was answered with %q", m.Data)
		}
		return ack.Seq, nil
	})
	if err == nil && last-first != uint64(c.batch-1) {
		err = fmt.Errorf("a batch of %d was stored at offsets %d to %d", c.batch, first, last)
	}
	return first, err
}

// Poll takes the consumer's next messages, whose offsets the caller checks.
func (c *natsChannel) Poll(ctx context.Context, partition int, _ uint64) (load.Polled, error) {
	subject := "$JS.API.CONSUMER.MSG.NEXT." + natsStream(c.topic, partition) + "." + natsReader
	if err := c.conn.PublishRequest(subject, c.inbox.Subject, fmt.Appendf(nil, `{"batch":%d}`, c.batch)); err != nil {
		return load.Polled{}, err
	}
	first, last, size, err := c.receive(ctx, func(m *nats.Msg) (uint64, error) {
		metadata, err := m.Metadata()
		if err != nil {
			return 0, fmt.Errorf("a fetch was answered with %v: %w", m.Header, err)
		}
		return metadata.Sequence.Stream, nil
	})
	return load.Polled{Count: uint64(c.batch), First: first, Last: last, LastSize: size}, err
}

// receive takes a batch's worth of replies, and parses the first and the last.
// NATS counts from 1, and the offsets that this returns from 0.
func (c *natsChannel) receive(ctx context.Context, sequenceOf func(*nats.Msg) (uint64, error)) (first, last uint64, lastSize int, err error) {
	for i := range c.batch {
		m, err := c.inbox.NextMsgWithContext(ctx)
		if err != nil {
			return 0, 0, 0, err
		}
		if i > 0 && i < c.batch-1 {
			continue
		}
		sequence, err := sequenceOf(m)
		if err != nil {
			return 0, 0, 0, err
		}
		if last, lastSize = sequence-1, len(m.Data); i == 0 {
			first = last
		}
	}
	return first, last, lastSize, nil
}

func (c *natsChannel) Close() { c.conn.Close() }
