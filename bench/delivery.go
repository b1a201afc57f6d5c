package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/sdk/client"
)

const deliveryLoad = "one 100 B message"

var deliveryShape = shapeOf(1, 1, 100, replicated)

// deliver times a message from just before its send until a waiting consumer,
// on another connection, has it.
func (r *run) deliver(ctx context.Context, s *server) ([]measurement, error) {
	if err := s.topics.create(ctx, topic, deliveryShape); err != nil {
		return nil, err
	}
	producer, err := s.topics.channel(ctx, topic, deliveryShape)
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	consumer, err := s.connect()
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	d := &delivery{producer: producer, consumer: consumer, partition: consumer.Partition(stream, topic, 0)}
	if _, err := d.once(ctx); err != nil { // with its logins and routes
		return nil, err
	}

	m, err := s.measure(ctx, deliveryLoad, func() (load.Pass, error) {
		tally, start := load.NewTally(), time.Now()
		for more := true; more; more = time.Since(start) < r.duration {
			latency, err := d.once(ctx)
			if err != nil {
				return load.Pass{}, err
			}
			tally.Add(1, latency)
		}
		return tally.Pass(time.Since(start)), nil
	})
	if err != nil {
		return nil, err
	}
	// The pings between messages would make these mislead.
	m.Rate, m.ServerCPU, m.LoadCPU = 0, 0, 0
	return []measurement{m}, s.topics.remove(ctx, topic)
}

type delivery struct {
	producer  load.Channel
	consumer  *client.Client
	partition *client.Partition
	polled    client.Polled
	next      uint64
}

func (d *delivery) once(ctx context.Context) (time.Duration, error) {
	var sent, received time.Time
	group, ctx := errgroup.WithContext(ctx)
	polling := make(chan struct{})
	group.Go(func() error {
		close(polling)
		err := d.partition.Poll(ctx, client.PollRequest{From: client.AtOffset(d.next), Wait: time.Minute}, &d.polled)
		received = time.Now()
		return err
	})
	group.Go(func() error {
		<-polling
		runtime.Gosched()
		// The ping follows the poll on its connection, so its reply shows that the poll waits.
		if err := d.consumer.Ping(ctx); err != nil {
			return err
		}
		sent = time.Now()
		_, err := d.producer.Send(ctx, 0)
		return err
	})
	if err := group.Wait(); err != nil {
		return 0, err
	}
	if got := d.polled.Messages; len(got) != 1 || got[0].Offset != d.next {
		return 0, fmt.Errorf("a long poll at offset %d gave %d messages, and not just that one", d.next, len(got))
	}
	d.next++
	return received.Sub(sent), nil
}
