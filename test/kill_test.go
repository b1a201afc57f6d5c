package test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
)

const (
	kills               = 5
	partitions          = 3
	acknowledgedPerLife = 2000
)

type place struct {
	partition uint32
	offset    uint64
}

// ledger is what writers were told, by message name.
type ledger struct {
	t *testing.T

	mu           sync.Mutex
	acknowledged map[place]string
	rejected     map[string]bool
	// reached is closed when the number of acknowledgements gets to goal.
	goal    int
	reached chan struct{}
}

func (l *ledger) record(name string, outcome client.Outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if outcome.Err != nil {
		l.rejected[name] = errors.Is(outcome.Err, client.ErrRejected)
		return
	}
	at := place{outcome.Partition, outcome.Offset}
	if other, taken := l.acknowledged[at]; taken {
		l.t.Errorf("%+v was given to both %s and %s", at, other, name)
		return
	}
	if l.acknowledged[at] = name; len(l.acknowledged) == l.goal {
		close(l.reached)
	}
}

func (l *ledger) awaitMore(ctx context.Context, n int) {
	l.mu.Lock()
	reached := make(chan struct{})
	l.goal, l.reached = len(l.acknowledged)+n, reached
	l.mu.Unlock()
	select {
	case <-reached:
	case <-ctx.Done():
		l.t.Fatal("acknowledgements have stopped")
	}
}

// payload is the name and then padding that depends on it, of varied length.
func payload(name string) []byte {
	return []byte(name + strings.Repeat(" "+name, int(name[len(name)-1]-'0')*10))
}

// writePipelined uses the idempotent producer, which resends across a restart.
func writePipelined(ctx, load context.Context, c *client.Client, writer int, l *ledger) {
	producer, err := c.NewProducer(ctx, client.ProducerConfig{Stream: "s", Topic: "t", BufferBytes: 256 << 10, BatchBytes: 16 << 10})
	if err != nil {
		l.t.Error(err)
		return
	}
	for n := 0; load.Err() == nil; n++ {
		name := fmt.Sprintf("pipelined-%d-%d", writer, n)
		_ = producer.Produce(load, client.Record{Payload: payload(name)}, func(o client.Outcome) { l.record(name, o) })
	}
	if err := producer.Close(ctx); err != nil {
		l.t.Errorf("a producer did not outlast the restarts: %v", err)
	}
}

// writeDirect sends a batch at a time, and may be left in doubt by a restart.
func writeDirect(ctx, load context.Context, c *client.Client, partition uint32, l *ledger) {
	target := c.Partition("s", "t", partition)
	for n := 0; load.Err() == nil; n++ {
		name := fmt.Sprintf("direct-%d-%d", partition, n)
		var batch client.Batch
		if err := batch.Append(client.Record{Payload: payload(name)}); err != nil {
			l.t.Error(err)
		}
		offset, err := target.Send(ctx, &batch)
		l.record(name, client.Outcome{Partition: partition, Offset: offset, Err: err})
	}
}

func TestKillUnderLoadLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	for _, durability := range []string{"persisted", "replicated"} {
		t.Run(durability, func(t *testing.T) {
			t.Parallel()
			b := startWithTopic(t, "s/t", "--partitions", fmt.Sprint(partitions), "--durability", durability, "--option", "segment_size=1MiB")
			ctx, abandon := context.WithCancel(patient(t))
			load, stopLoad := context.WithCancel(ctx)
			l := &ledger{t: t, acknowledged: map[place]string{}, rejected: map[string]bool{}}
			var writers sync.WaitGroup
			defer writers.Wait()
			defer abandon()
			defer stopLoad()
			for i := range partitions {
				c := connect(t, b)
				writers.Go(func() { writePipelined(ctx, load, c, i, l) })
				writers.Go(func() { writeDirect(ctx, load, c, uint32(i), l) })
			}

			random := rand.New(rand.NewPCG(1, 2))
			for range kills {
				l.awaitMore(ctx, acknowledgedPerLife+random.IntN(acknowledgedPerLife))
				b.Restart()
			}
			l.awaitMore(ctx, acknowledgedPerLife)
			stopLoad()
			writers.Wait()
			b.Restart() // so that even the last writes are read from a recovered log
			l.audit(ctx, connect(t, b))
		})
	}
}

// audit compares the topic with the ledger.
func (l *ledger) audit(ctx context.Context, c *client.Client) {
	consumer, err := c.NewConsumer(ctx, client.ConsumerConfig{Stream: "s", Topic: "t", StopAtEnd: true})
	check(l.t, err)
	stored, places := map[place]string{}, map[string]place{}
	var next [partitions]uint64
	for {
		messages, err := consumer.Poll(ctx)
		if errors.Is(err, io.EOF) {
			break
		}
		check(l.t, err)
		for _, m := range messages {
			name, _, _ := strings.Cut(string(m.Payload), " ")
			at := place{m.Partition, m.Offset}
			switch first, doubled := places[name]; {
			case doubled:
				l.t.Fatalf("%s is at both %+v and %+v", name, first, at)
			case l.rejected[name]:
				l.t.Fatalf("%s was rejected, yet is at %+v", name, at)
			case m.Offset != next[m.Partition]:
				l.t.Fatalf("read %+v where offset %d was due", at, next[m.Partition])
			case !bytes.Equal(m.Payload, payload(name)):
				l.t.Fatalf("%+v holds %.80q", at, m.Payload)
			}
			stored[at], places[name] = name, at
			next[m.Partition]++
		}
	}
	for at, name := range l.acknowledged {
		if stored[at] != name {
			l.t.Fatalf("%s was acknowledged at %+v, which holds %q", name, at, stored[at])
		}
	}
	l.t.Logf("%d acknowledged, %d not, %d stored", len(l.acknowledged), len(l.rejected), len(stored))
}
