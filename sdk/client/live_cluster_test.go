package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/sdk/client"
)

const clusterPartitions = 6

// progress counts, for each partition, the messages that came in order.
type progress struct {
	t    *testing.T
	what string
	mu   sync.Mutex
	next [clusterPartitions]uint64
}

func (p *progress) saw(partition uint32, offset uint64, payload string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if want := p.next[partition]; (offset != want || payload != fmt.Sprint(want)) && !p.t.Failed() {
		p.t.Errorf("%s: partition %d has %q at offset %d, where %d was next", p.what, partition, payload, offset, want)
	}
	p.next[partition] = offset + 1
}

func (p *progress) now() [clusterPartitions]uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.next
}

func (p *progress) reached(goal [clusterPartitions]uint64, beyond uint64) bool {
	now := p.now()
	return slices.EqualFunc(now[:], goal[:], func(have, want uint64) bool { return have >= want+beyond })
}

func (p *progress) drain(ctx context.Context, consumer *client.Consumer) error {
	for {
		messages, err := consumer.Poll(ctx)
		if err != nil {
			return err
		}
		for _, m := range messages {
			p.saw(m.Partition, m.Offset, string(m.Payload))
		}
	}
}

// Every client has one seed, which is the first node to go.
func TestLiveClientsRideOutTheLossOfEachNode(t *testing.T) {
	t.Parallel()
	nodes := clustertest.Start(t, "a", "b", "c")
	admin := nodes.Client("a")
	get(admin.CreateStream(t.Context(), "s"))
	get(admin.CreateTopic(t.Context(), "s", "t", clusterPartitions, nil))
	acknowledged, read, handled := &progress{t: t, what: "producer"}, &progress{t: t, what: "consumer"}, &progress{t: t, what: "group"}

	var producing, reading sync.WaitGroup
	produce, stopProducing := context.WithCancel(t.Context())
	consume, stopReading := context.WithCancel(t.Context())
	defer func() { stopProducing(); stopReading(); producing.Wait(); reading.Wait() }()
	producer := get(nodes.Client("a").NewProducer(produce, client.ProducerConfig{Stream: "s", Topic: "t", BatchBytes: 1, BufferBytes: 4000}))
	producing.Go(func() {
		for i := uint32(0); produce.Err() == nil; i++ {
			payload := fmt.Sprint(i / clusterPartitions)
			_ = producer.Produce(produce, client.Record{HasPartition: true, Partition: i % clusterPartitions, Payload: []byte(payload)}, func(o client.Outcome) {
				acknowledged.saw(o.Partition, o.Offset, payload)
			})
			time.Sleep(100 * time.Microsecond) // so that the logs stay small
		}
		wantEqual(t, "the producer's error", producer.Close(consume), nil)
	})
	consumer, member := get(nodes.Client("a").NewConsumer(consume, client.ConsumerConfig{Stream: "s", Topic: "t"})), nodes.Client("a")
	reading.Go(func() { wantError(t, read.drain(consume, consumer), context.Canceled) })
	reading.Go(func() {
		wantEqual(t, "the member's error", member.ConsumeGroup(consume, inGroup(client.GroupConfig{}), func(_ context.Context, m client.Message) error {
			handled.saw(m.Partition, m.Offset, string(m.Payload))
			return nil
		}), nil)
	})
	awaitAll := func(when string, beyond uint64) {
		goal := acknowledged.now()
		nodes.Await("every partition "+when, func() bool {
			return t.Failed() || acknowledged.reached(goal, beyond) && read.reached(goal, beyond) && handled.reached(goal, beyond)
		})
	}

	awaitAll("at first", 10)
	for _, step := range []struct {
		node string
		lose func(...string)
	}{{"a", nodes.Kill}, {"b", nodes.Stop}, {"c", nodes.Kill}} {
		nodes.Await("whole partitions", func() bool {
			status := get(admin.ClusterStatus(t.Context()))
			return status.UnderReplicated+status.Leaderless == 0
		})
		step.lose(step.node)
		awaitAll("without "+step.node, 20)
		nodes.Start(step.node)
	}
	stopProducing()
	producing.Wait()
	awaitAll("to its end", 0)

	again := &progress{t: t, what: "a new consumer"}
	if err := again.drain(consume, get(admin.NewConsumer(consume, client.ConsumerConfig{Stream: "s", Topic: "t", StopAtEnd: true}))); !errors.Is(err, io.EOF) {
		t.Error(err)
	}
	wantEqual(t, "what is stored", again.now(), acknowledged.now())
}

func TestLiveClientReadsItsWritesAtEveryLeader(t *testing.T) {
	t.Parallel()
	c, ctx := clustertest.Start(t, "a", "b", "c").Client("b"), t.Context()
	get(c.CreateStream(ctx, "s"))
	for round := range 3 {
		get(c.CreateTopic(ctx, "s", "t", 3, nil))
		for id := range uint32(3) {
			p, payload := c.Partition("s", "t", id), fmt.Sprint(round, "-", id)
			sendTo(t, p, payload)
			var polled client.Polled
			must(errors.Join(p.Poll(ctx, client.PollRequest{}, &polled), p.StoreOffset(ctx, "me", 0)))
			wantList(t, "the partition", payloadsOf(polled.Messages), payload)
			wantEqual(t, "the offset's error", errorOf(p.StoredOffset(ctx, "me")), nil)
		}
		must(c.DeleteTopic(ctx, "s", "t"))
	}
}
