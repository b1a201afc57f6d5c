package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// produceAndConsume uses the Go client as a program would: one goroutine, one
// message to a call, and the default settings.
func (r *run) produceAndConsume(name string, shape load.Shape) turn {
	return func(ctx context.Context, s *server) ([]measurement, error) {
		fleet, err := s.openFleet(ctx, topic, shape) // so that the partitions are made
		if err != nil {
			return nil, err
		}
		fleet.Close()
		c, err := s.connect()
		if err != nil {
			return nil, err
		}
		defer c.Close()
		producer, err := c.NewProducer(ctx, client.ProducerConfig{Stream: stream, Topic: topic})
		if err != nil {
			return nil, err
		}
		written, err := s.measure(ctx, name+" write", func() (load.Pass, error) { return r.produce(ctx, producer, shape.Size) })
		if err := errors.Join(err, producer.Close(ctx)); err != nil {
			return nil, err
		}
		read, err := s.measure(ctx, name+" read", func() (load.Pass, error) { return consume(ctx, c, shape) })
		if err != nil {
			return nil, err
		}
		if read.Messages != written.Messages {
			return nil, fmt.Errorf("the producer wrote %d messages, and the consumer read %d", written.Messages, read.Messages)
		}
		return []measurement{written, read}, s.topics.remove(ctx, topic)
	}
}

// produce ends when every message is acknowledged.
func (r *run) produce(ctx context.Context, producer *client.Producer, size int) (load.Pass, error) {
	const betweenClockReads = 256
	record := client.Record{Payload: make([]byte, size)}
	rand.Read(record.Payload)
	start, most := time.Now(), r.volume/int64(size+wire.MessageHeaderSize)
	var count int64
	for more := true; more; more = count < most && time.Since(start) < r.duration {
		for range betweenClockReads {
			if err := producer.Produce(ctx, record, nil); err != nil {
				return load.Pass{}, err
			}
		}
		count += betweenClockReads
	}
	err := producer.Flush(ctx)
	return passOf(count, start), err
}

// consume starts after the one batch that each partition was opened with.
func consume(ctx context.Context, c *client.Client, shape load.Shape) (load.Pass, error) {
	first := uint64(shape.Batch)
	consumer, err := c.NewConsumer(ctx, client.ConsumerConfig{Stream: stream, Topic: topic, From: client.AtOffset(first), StopAtEnd: true})
	if err != nil {
		return load.Pass{}, err
	}
	seen := make([]uint64, shape.Partitions)
	for count, start := int64(0), time.Now(); ; {
		messages, err := consumer.Poll(ctx)
		if errors.Is(err, io.EOF) {
			return passOf(count, start), nil
		} else if err != nil {
			return load.Pass{}, err
		}
		for i := range messages {
			m := &messages[i]
			if want := first + seen[m.Partition]; m.Offset != want || len(m.Payload) != shape.Size {
				return load.Pass{}, fmt.Errorf("%d bytes at offset %d came in place of offset %d", len(m.Payload), m.Offset, want)
			}
			seen[m.Partition]++
		}
		count += int64(len(messages))
	}
}

func passOf(messages int64, start time.Time) load.Pass {
	return load.Pass{Messages: messages, Rate: float64(messages) / time.Since(start).Seconds()}
}
