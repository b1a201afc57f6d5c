package client_test

import (
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/client"
)

// hotPath is a producer and a consumer of one unsynced partition. The broker is
// in the same process, so its work counts too.
type hotPath struct {
	tb       testing.TB
	producer *client.Producer
	consumer *client.Consumer
	record   client.Record
}

func newHotPath(tb testing.TB) *hotPath {
	ctx, c := tb.Context(), brokertest.Start(tb).Client()
	get(c.CreateStream(ctx, "s"))
	get(c.CreateTopic(ctx, "s", "t", 1, map[string]string{"durability": "replicated"}))
	h := &hotPath{tb: tb, record: client.Record{Payload: make([]byte, 100)}}
	h.producer = get(c.NewProducer(ctx, client.ProducerConfig{Stream: "s", Topic: "t"}))
	tb.Cleanup(func() { _ = h.producer.Close(ctx) })
	h.consumer = get(c.NewConsumer(ctx, client.ConsumerConfig{Stream: "s", Topic: "t", MaxMessages: 1000}))
	return h
}

func (h *hotPath) produce(messages int) {
	for range messages {
		must(h.producer.Produce(h.tb.Context(), h.record, nil))
	}
	must(h.producer.Flush(h.tb.Context()))
}

func (h *hotPath) consume(messages int) {
	for messages > 0 {
		messages -= len(get(h.consumer.Poll(h.tb.Context())))
	}
}

func TestAConsumerAllocatesNothingForEachMessage(t *testing.T) {
	const messages, runs = 4000, 5
	h := newHotPath(t)
	h.produce((runs + 1) * messages)
	if each := testing.AllocsPerRun(runs, func() { h.consume(messages) }) / messages; each > 0.2 {
		t.Errorf("%.2f allocations for each message", each)
	}
}

func BenchmarkProduce(b *testing.B) {
	h := newHotPath(b)
	b.ReportAllocs()
	b.ResetTimer()
	h.produce(b.N)
}

func BenchmarkConsume(b *testing.B) {
	h := newHotPath(b)
	h.produce(b.N)
	b.ReportAllocs()
	b.ResetTimer()
	h.consume(b.N)
}

// BenchmarkDeliverToALongPoll has the consumer wait while each message is sent.
func BenchmarkDeliverToALongPoll(b *testing.B) {
	h, delivered := newHotPath(b), make(chan struct{})
	go func() {
		for range b.N {
			h.consume(1)
			delivered <- struct{}{}
		}
	}()
	b.ReportAllocs()
	b.ResetTimer()
	for range b.N {
		h.produce(1)
		<-delivered
	}
}
