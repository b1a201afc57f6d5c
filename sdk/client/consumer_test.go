package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// storedBatches returns a batch of one message for each offset.
func storedBatches(offsets ...uint64) (batches []byte) {
	for _, offset := range offsets {
		batch := wire.AppendMessage(make([]byte, wire.BatchHeaderSize), &wire.Message{Payload: []byte("x")})
		wire.SealBatch(batch, wire.BatchHeader{BaseOffset: offset})
		batches = append(batches, batch...)
	}
	return batches
}

type section struct {
	partition uint32
	status    wire.Status
	newest    uint64
	offsets   []uint64
}

func fetched(sections ...section) fault {
	var reply wire.Fetched
	for _, s := range sections {
		batches := storedBatches(s.offsets...)
		reply.Batches = append(reply.Batches, batches...)
		reply.Sections = append(reply.Sections, wire.FetchSection{
			Partition: s.partition, Status: s.status, CurrentOffset: s.newest, Count: uint32(len(s.offsets)), Length: uint32(len(batches)),
		})
	}
	return fault{answer: &reply}
}

func newConsumer(t *testing.T, c *client.Client, config client.ConsumerConfig) *client.Consumer {
	config.Stream, config.Topic = "s", "t"
	return get(c.NewConsumer(t.Context(), config))
}

// places polls once, and gives each message as partition@offset.
func places(t *testing.T, consumer *client.Consumer) (list []string) {
	for _, m := range get(consumer.Poll(t.Context())) {
		list = append(list, fmt.Sprintf("%d@%d", m.Partition, m.Offset))
	}
	return list
}

// lastTargets returns the offset asked for in each partition by the last fetch.
func (f *fake) lastTargets() map[uint32]uint64 {
	fetches := f.seen(wire.CommandFetch)
	var fetch wire.Fetch
	must(wire.Decode(fetches[len(fetches)-1].body, wire.V012, &fetch))
	targets := map[uint32]uint64{}
	for _, target := range fetch.Targets {
		targets[target.Partition] = target.Strategy.Value
	}
	return targets
}

func TestConsumerCancelsItsFetch(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		f.on(wire.CommandFetch, fault{silent: true})
		consumer := newConsumer(t, c, client.ConsumerConfig{})
		for range 70 { // more than there are places for long polls
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err := consumer.Poll(ctx)
			cancel()
			wantError(t, err, context.DeadlineExceeded)
		}
		must(c.Ping(t.Context()))
		fetches, cancels := f.seen(wire.CommandFetch), f.seen(wire.CommandCancel)
		wantEqual(t, "cancels", len(cancels), 70)
		for i := range cancels {
			wantEqual(t, "request cancelled", cancels[i].Request, fetches[i].Request)
		}
	})
}

func TestConsumerCrossesGapsAndRefusals(t *testing.T) {
	withFake(t, 2, func(t *testing.T, f *fake, c *client.Client) {
		f.sequence(wire.CommandFetch,
			fault{refuse: 90}, fault{hangUp: true}, fetched(section{partition: 1, status: 58}),
			fetched(section{offsets: []uint64{3, 7}}, section{partition: 1, status: wire.StatusCannotRead}),
			fetched(section{partition: 1, offsets: []uint64{0}}),
		)
		consumer := newConsumer(t, c, client.ConsumerConfig{})
		wantList(t, "messages", places(t, consumer), "0@3", "0@7")
		_, err := consumer.Poll(t.Context())
		wantError(t, err, wire.StatusCannotRead)
		wantText(t, err, "partition 1")
		wantList(t, "messages", places(t, consumer), "1@0")
		wantEqual(t, "offsets asked for", fmt.Sprint(f.lastTargets()), "map[0:8 1:0]")
	})
}

func TestConsumerPollsAnOversizedMessage(t *testing.T) {
	withFake(t, 2, func(t *testing.T, f *fake, c *client.Client) {
		f.play(func(r frame) fault {
			if r.is(wire.CommandFetch) {
				return fetched(section{offsets: []uint64{uint64(r.nth)}}, section{partition: 1, status: wire.StatusMessageDoesNotFit})
			} else if r.is(wire.CommandLongPoll) {
				return fault{answer: &wire.Polled{Partition: 1, Count: 1, Batches: storedBatches(4)}}
			}
			return fault{}
		})
		consumer := newConsumer(t, c, client.ConsumerConfig{})
		wantList(t, "messages", places(t, consumer), "0@1")
		wantList(t, "messages", places(t, consumer), "1@4")
		wantList(t, "messages", places(t, consumer), "0@2")
		wantEqual(t, "offsets asked for", fmt.Sprint(f.lastTargets()), "map[0:2 1:5]")
	})
}

func TestConsumerStopsAtEndOfABusyTopic(t *testing.T) {
	withFake(t, 3, func(t *testing.T, f *fake, c *client.Client) {
		f.sequence(wire.CommandFetch,
			fetched(section{newest: 1, offsets: []uint64{0}}, section{partition: 1}), // 1 is only out of budget
			fetched(section{newest: 9, offsets: []uint64{1}}, section{partition: 1, offsets: []uint64{0}}),
		)
		consumer := newConsumer(t, c, client.ConsumerConfig{StopAtEnd: true})
		wantList(t, "messages", places(t, consumer), "0@0")
		wantList(t, "messages", places(t, consumer), "0@1", "1@0")
		_, err := consumer.Poll(t.Context())
		wantEqual(t, "error", err, io.EOF)
		wantEqual(t, "offsets asked for", fmt.Sprint(f.lastTargets()), "map[2:0]")
	})
}

func TestLastInAPartitionThatEndsInAGap(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		f.on(wire.CommandLongPoll, fault{answer: &wire.Polled{CurrentOffset: 41}})
		_, err := newConsumer(t, c, client.ConsumerConfig{From: client.Last(), StopAtEnd: true}).Poll(t.Context())
		wantEqual(t, "error", err, io.EOF)
		wantEqual(t, "offset asked for", f.lastTargets()[0], 41)
	})
}

func TestLostBrokerIsNotTheEnd(t *testing.T) {
	withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
		f.on(wire.CommandFetch, fault{hangUp: true})
		_, err := newConsumer(t, c, client.ConsumerConfig{StopAtEnd: true}).Poll(t.Context())
		wantError(t, err, client.ErrRejected)
		wantEqual(t, "matches io.EOF", errors.Is(err, io.EOF), false)
	})
}

func TestConsumerReadsMorePartitionsThanAFetchHolds(t *testing.T) {
	withFake(t, 2100, func(t *testing.T, f *fake, c *client.Client) {
		f.play(func(r frame) fault {
			var fetch wire.Fetch
			if r.is(wire.CommandFetch) && wire.Decode(r.body, wire.V012, &fetch) == nil {
				for _, target := range fetch.Targets {
					if target.Partition == 2099 {
						return fetched(section{partition: 2099, offsets: []uint64{0}})
					}
				}
			}
			return fault{}
		})
		wantList(t, "messages", places(t, newConsumer(t, c, client.ConsumerConfig{})), "2099@0")
		wantEqual(t, "fetches", len(f.seen(wire.CommandFetch)), 3)
	})
}

func TestConsumerRefusesMalformedReplies(t *testing.T) {
	whole := storedBatches(0)
	for name, reply := range map[string]fault{
		"foreign partition": fetched(section{partition: 5, offsets: []uint64{0}}),
		"wrong count":       {answer: &wire.Fetched{Sections: []wire.FetchSection{{Count: 2, Length: uint32(len(whole))}}, Batches: whole}},
		"cut batch":         {answer: &wire.Fetched{Sections: []wire.FetchSection{{Count: 1, Length: 300}}, Batches: whole[:300]}},
		"wrong length":      {answer: &wire.Fetched{Sections: []wire.FetchSection{{Count: 1, Length: 9999}}, Batches: whole}},
	} {
		t.Run(name, func(t *testing.T) {
			withFake(t, 1, func(t *testing.T, f *fake, c *client.Client) {
				f.on(wire.CommandFetch, reply)
				_, err := newConsumer(t, c, client.ConsumerConfig{}).Poll(t.Context())
				wantText(t, err, "malformed")
			})
		})
	}
}
