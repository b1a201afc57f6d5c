//go:build interop

package interop

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func goClient(t *testing.T, addr string) *client.Client {
	t.Helper()
	c, err := client.New(client.Seeds(addr), client.Credentials(galgotest.RootUser, password))
	check(t, err)
	t.Cleanup(func() { check(t, c.Close()) })
	return c
}

// goDriver answers the drivers' requests with our own client.
func goDriver(t *testing.T, addr string) *driver {
	t.Helper()
	c := goClient(t, addr)
	var pending request
	return &driver{
		t: t, name: ours,
		start: func(r request) { pending = withDefaults(r) },
		finish: func() reply {
			ctx, cancel := context.WithTimeout(t.Context(), galgotest.Patience)
			defer cancel()
			got, err := perform(ctx, c, pending)
			if err != nil {
				got.Error = err.Error()
			}
			return got
		},
	}
}

func perform(ctx context.Context, c *client.Client, r request) (got reply, err error) {
	partition := c.Partition(r.Stream, r.Topic, r.Partition)
	switch r.Op {
	case "create_stream":
		_, err = c.CreateStream(ctx, r.Stream)
	case "create_topic":
		_, err = c.CreateTopic(ctx, r.Stream, r.Topic, r.Partitions, nil)
	case "purge_topic":
		err = c.PurgeTopic(ctx, r.Stream, r.Topic)
	case "send":
		if r.Key != "" {
			return produce(ctx, c, r)
		}
		return send(ctx, partition, r)
	case "poll":
		return poll(ctx, partition, r)
	case "store_offset":
		err = partition.StoreOffset(ctx, r.Consumer, r.Offset)
	case "get_offset":
		offset, err := partition.StoredOffset(ctx, r.Consumer)
		if errors.Is(err, wire.StatusOffsetNotFound) {
			return reply{}, nil
		}
		return reply{Offset: &offset}, err
	default:
		err = fmt.Errorf("no such op: %s", r.Op)
	}
	return reply{}, err
}

func send(ctx context.Context, partition *client.Partition, r request) (reply, error) {
	var batch client.Batch
	for _, m := range r.Messages {
		headers, err := encodeHeaders(m.Headers)
		if err := errors.Join(err, batch.Append(client.Record{Payload: []byte(m.Payload), Headers: headers})); err != nil {
			return reply{}, err
		}
	}
	offset, err := partition.Send(ctx, &batch)
	return reply{Partition: r.Partition, Offset: &offset}, err
}

// produce sends one message by its key, which only a producer can do.
func produce(ctx context.Context, c *client.Client, r request) (got reply, err error) {
	producer, err := c.NewProducer(ctx, client.ProducerConfig{Stream: r.Stream, Topic: r.Topic})
	if err != nil {
		return got, err
	}
	err = producer.Produce(ctx, client.Record{Key: []byte(r.Key), Payload: []byte(r.Messages[0].Payload)}, func(outcome client.Outcome) {
		got = reply{Partition: outcome.Partition, Offset: &outcome.Offset}
	})
	err = errors.Join(err, producer.Close(ctx))
	return got, err
}

func poll(ctx context.Context, partition *client.Partition, r request) (got reply, err error) {
	from := map[string]client.Position{"": client.AtOffset(r.Offset), "first": client.First(), "last": client.Last(), "next": client.AfterStored()}
	var polled client.Polled
	err = partition.Poll(ctx, client.PollRequest{From: from[r.From], Consumer: r.Consumer, MaxMessages: r.Count, MaxBytes: 8 << 20}, &polled)
	for _, m := range polled.Messages {
		headers, headersErr := decodeHeaders(m.Headers)
		err = errors.Join(err, headersErr)
		got.Messages = append(got.Messages, message{m.Offset, string(m.Payload), headers})
	}
	return got, err
}

func encodeHeaders(headers []header) ([]byte, error) {
	var list wire.UserHeaders
	for _, h := range headers {
		value := wire.TextValue(h.Text)
		if h.Text == "" {
			value = wire.Value{Kind: wire.KindUint32, Bytes: binary.LittleEndian.AppendUint32(nil, h.Number)}
		}
		list = append(list, wire.UserHeader{Key: wire.TextValue(h.Key), Value: value})
	}
	return client.EncodeHeaders(list)
}

func decodeHeaders(encoded []byte) (headers []header, err error) {
	list, err := client.DecodeHeaders(encoded)
	for _, entry := range list {
		h := header{Key: string(entry.Key.Bytes), Text: string(entry.Value.Bytes)}
		if entry.Value.Kind == wire.KindUint32 {
			h.Text, h.Number = "", binary.LittleEndian.Uint32(entry.Value.Bytes)
		}
		headers = append(headers, h)
	}
	return headers, err
}
