package wire_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Only this package may import the hash, so every hashed byte is counted.
func TestABrokerHashesEachPayloadByteOnce(t *testing.T) {
	const batches, messages, payloadSize = 12, 4, 64 << 10 // enough to roll segments
	hashed := wire.CountHashedBytes(t)
	b := brokertest.Start(t)
	for name, test := range map[string]struct {
		dialect    wire.Dialect
		durability string
		idempotent bool
	}{
		"old":        {wire.V011, "replicated", false},
		"new":        {wire.V012, "persisted", false},
		"idempotent": {wire.V012, "replicated", true},
	} {
		p := peer.Dial(t, b.Dial, test.dialect).Login(brokertest.Username, brokertest.Password)
		topic := wire.TopicRef{Stream: wire.Identifier{Name: name}}
		var created wire.TopicDetails
		p.Do(wire.CommandCreateStream, &wire.CreateStream{Name: name}, nil)
		p.Do(wire.CommandCreateTopic, &wire.CreateTopic{Stream: topic.Stream, Name: "t", Partitions: 1, Options: []wire.Option{
			{Key: "durability", Value: wire.TextValue(test.durability)}, {Key: "segment_size", Value: wire.TextValue("1MiB")},
		}}, &created)
		p.Fence = created.Partitions[0].Fence

		var frames [][]byte
		for i := range uint32(batches) {
			var header wire.BatchHeader
			if test.idempotent {
				header = wire.BatchHeader{HasProducer: true, Producer: wire.Producer{ID: 1, Sequence: i * messages}}
			}
			batch := peer.Batch(header, slices.Repeat([]string{strings.Repeat("x", payloadSize)}, messages)...)
			frames = append(frames, p.Frame(wire.CommandSend, &wire.Send{TopicRef: topic, Partitioning: wire.Partitioning{Kind: wire.PartitionByID}, Count: messages, Batch: batch}))
		}
		hashed.Store(0)
		for _, frame := range frames {
			wantEqual(t, "the outcome", p.Exchange(frame).Outcome, wire.StatusOK)
		}
		var polled wire.Polled
		p.Do(wire.CommandPoll, &wire.Poll{
			OffsetRef: wire.OffsetRef{Consumer: wire.Consumer{Kind: wire.ConsumerSingle}, TopicRef: topic},
			Strategy:  wire.Strategy{Kind: wire.FromFirst}, Count: batches * messages,
		}, &polled)
		wantEqual(t, "messages read back", polled.Count, batches*messages)

		// Headers, indexes and checkpoints add less than one message's payload.
		if extra := hashed.Load() - batches*messages*payloadSize; extra < 0 || extra >= payloadSize {
			t.Errorf("%s: the broker hashed %d bytes more than the payloads", name, extra)
		}
	}
}
