package moduletest

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// theTopic has one partition.
var theTopic = wire.TopicRef{Stream: wire.Identifier{Name: "moduletest"}, Topic: wire.Identifier{Name: "frames"}}

func (p *peer) createTopic() *peer {
	p.t.Helper()
	var created wire.TopicDetails
	p.call("a new stream", wire.CommandCreateStream, &wire.CreateStream{Name: theTopic.Stream.Name}, nil)
	p.call("a new topic", wire.CommandCreateTopic, &wire.CreateTopic{Stream: theTopic.Stream, Name: theTopic.Topic.Name, Partitions: 1}, &created)
	p.header.Fence.Incarnation = created.Partitions[0].Fence.Incarnation
	return p
}

// noise returns the same bytes for the same seed.
func noise(seed byte, size int) []byte {
	payload := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(payload) // it never fails
	return payload
}

func sending(payload []byte) *wire.Send {
	batch := wire.AppendMessage(make([]byte, wire.BatchHeaderSize), &wire.Message{ID: [16]byte{1}, Payload: payload})
	wire.SealBatch(batch, wire.BatchHeader{})
	return &wire.Send{TopicRef: theTopic, Partitioning: wire.Partitioning{Kind: wire.PartitionByID}, Count: 1, Batch: batch}
}

func polling(offset uint64, count int) *wire.Poll {
	consumer := wire.Consumer{Kind: wire.ConsumerSingle, ID: wire.Identifier{Name: "moduletest"}}
	return &wire.Poll{
		OffsetRef: wire.OffsetRef{Consumer: consumer, TopicRef: theTopic, HasPartition: true},
		Strategy:  wire.Strategy{Kind: wire.FromOffset, Value: offset}, Count: uint32(count),
	}
}

// park leaves a long poll waiting at the broker, and returns its number.
func (p *peer) park() uint64 {
	p.t.Helper()
	number, wait := p.header.Request, uint64(time.Minute.Microseconds())
	poll := p.frame(wire.CommandLongPoll, &wire.LongPoll{Poll: *polling(0, 1), MinCount: 1, MaxBytes: 1 << 20, WaitMicros: wait, TimeoutMicros: 2 * wait})
	p.write(poll, p.frame(wire.CommandPing, nil))
	if r := p.receive("a ping behind a long poll"); r.Request == number {
		p.t.Fatalf("the ping waited for the long poll")
	}
	// Where each request has its own stream, the ping may have overtaken the poll.
	p.call("a write behind a long poll", wire.CommandCreateStream, &wire.CreateStream{Name: "meanwhile"}, nil)
	return number
}

// wantStored checks that the partition has these payloads, from an offset on.
func (p *peer) wantStored(offset uint64, want ...[]byte) {
	p.t.Helper()
	var polled wire.Polled
	p.call("a poll", wire.CommandPoll, polling(offset, len(want)), &polled)
	p.wantPayloads(polled, want...)
}

func (p *peer) wantPayloads(polled wire.Polled, want ...[]byte) {
	p.t.Helper()
	var got [][]byte
	for batches := polled.Batches; len(batches) > 0; {
		_, messages, rest, err := wire.CutBatch(batches)
		for batches = rest; err == nil && len(messages) > 0; {
			var message wire.Message
			message, messages, err = wire.CutMessage(messages)
			got = append(got, message.Payload)
		}
		if err != nil {
			p.t.Fatalf("a polled batch is damaged: %v", err)
		}
	}
	if !slices.EqualFunc(got, want, bytes.Equal) {
		p.t.Fatalf("the %d polled messages differ from the %d that were sent", len(got), len(want))
	}
}
