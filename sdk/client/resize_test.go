package client_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (f *fake) grow() {
	f.locked(func() {
		added := newModel(1).partitions[0]
		added.incarnation = f.partitions[0].incarnation
		f.partitions = append(f.partitions, added)
	})
}

func TestProducerFindsAddedPartitions(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		p := get(c.NewProducer(t.Context(), client.ProducerConfig{Stream: "s", Topic: "t"}))
		produce := func() {
			must(p.Produce(t.Context(), client.Record{Payload: []byte("x")}, nil))
			must(p.Flush(t.Context()))
			synctest.Wait()
		}
		produce()
		f.grow()
		time.Sleep(10 * time.Second)
		for range 3 {
			produce()
		}
		wantEqual(t, "messages in the new partition", len(f.stored(1)), 1)
		must(p.Close(t.Context()))
	})
}

func TestConsumerFindsAddedPartitions(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		f.on(wire.CommandFetch, fault{delay: 10 * time.Second})
		consumer := newConsumer(t, c, client.ConsumerConfig{})
		f.grow()
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		_, err := consumer.Poll(ctx)
		wantError(t, err, context.DeadlineExceeded)
		wantEqual(t, "partitions read", len(f.lastTargets()), 2)
	})
}
