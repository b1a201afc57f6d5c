package broker_test

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// hotPath repeats one request over TCP. It allocates nothing itself, so all
// that is counted is the broker's.
type hotPath struct {
	*peer.Peer
	topic  wire.TopicRef
	socket net.Conn
	in     *bufio.Reader
	out    []byte
}

func newHotPath(tb testing.TB, durability string) *hotPath {
	b := brokertest.Start(tb)
	h := &hotPath{Peer: peer.Dial(tb, b.Dial, wire.V012).Login(brokertest.Username, brokertest.Password)}
	h.topic = wire.TopicRef{Stream: wire.Identifier{Name: "stream"}, Topic: wire.Identifier{Name: "topic"}}
	h.Do(wire.CommandCreateStream, &wire.CreateStream{Name: h.topic.Stream.Name}, nil)
	var created wire.TopicDetails
	h.Do(wire.CommandCreateTopic, &wire.CreateTopic{
		Stream: h.topic.Stream, Name: h.topic.Topic.Name, Partitions: 1,
		Options: []wire.Option{{Key: "durability", Value: wire.TextValue(durability)}},
	}, &created)

	var err error
	if h.socket, err = b.Dial(context.Background(), ""); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { h.socket.Close() })
	h.in = bufio.NewReaderSize(h.socket, 64<<10)
	h.exchange(h.Frame(wire.CommandBind, &wire.Bind{SDK: peer.SDK, Client: h.Client, Session: h.Session, BindSecret: h.Secret}), 1)
	h.Fence.Incarnation = created.Partitions[0].Fence.Incarnation
	return h
}

// exchange writes a frame several times at once, under new numbers, and returns
// the bytes of the replies.
func (h *hotPath) exchange(frame []byte, times int) (received int) {
	h.out = h.out[:0]
	for range times {
		h.Request++
		binary.LittleEndian.PutUint64(frame[168:], h.Request)
		if times > 1 {
			h.out = append(h.out, frame...)
		}
	}
	if times > 1 {
		frame = h.out
	}
	if _, err := h.socket.Write(frame); err != nil {
		h.T.Fatal(err)
	}
	for range times {
		header, err := h.in.Peek(wire.HeaderSize)
		if err != nil {
			h.T.Fatal(err)
		}
		reply := wire.ParseReplyHeader(header)
		if _, err := h.in.Discard(int(reply.Size)); err != nil || reply.Status != wire.StatusOK {
			h.T.Fatal(reply.Status, err)
		}
		received += int(reply.Size)
	}
	return received
}

type batchShape struct{ messages, size int }

func (s batchShape) String() string { return fmt.Sprintf("%dx%dB", s.messages, s.size) }

var batchShapes = []batchShape{{1, 100}, {10, 100}, {1000, 1000}}

func (h *hotPath) sendFrame(shape batchShape) []byte {
	payloads := make([]string, shape.messages)
	for i := range payloads {
		payloads[i] = strings.Repeat("x", shape.size)
	}
	return h.Frame(wire.CommandSend, &wire.Send{
		TopicRef: h.topic, Partitioning: wire.Partitioning{Kind: wire.PartitionByID},
		Count: uint32(shape.messages), Batch: peer.Batch(wire.BatchHeader{}, payloads...),
	})
}

// poller stores some batches, and returns a function that reads the next, round and round.
func (h *hotPath) poller(shape batchShape, batches int) func() {
	send := h.sendFrame(shape)
	polls := make([][]byte, batches)
	for i := range polls {
		h.exchange(send, 1)
		polls[i] = h.Frame(wire.CommandPoll, &wire.Poll{
			OffsetRef: wire.OffsetRef{Consumer: wire.Consumer{Kind: wire.ConsumerSingle}, TopicRef: h.topic, HasPartition: true},
			Strategy:  wire.Strategy{Kind: wire.FromOffset, Value: uint64(i * shape.messages)}, Count: uint32(shape.messages),
		})
	}
	next := 0
	return func() {
		if received := h.exchange(polls[next%batches], 1); received < shape.messages*shape.size {
			h.T.Fatalf("a poll for %s got %d bytes", shape, received)
		}
		next++
	}
}

func BenchmarkSend(b *testing.B) {
	for _, durability := range []string{"replicated", "persisted"} {
		for _, shape := range batchShapes {
			b.Run(durability+"/"+shape.String(), func(b *testing.B) {
				h := newHotPath(b, durability)
				frame := h.sendFrame(shape)
				b.SetBytes(int64(shape.messages * shape.size))
				b.ReportAllocs()
				for b.Loop() {
					h.exchange(frame, 1)
				}
			})
		}
	}
}

func BenchmarkSixteenPipelinedSends(b *testing.B) {
	h := newHotPath(b, "replicated")
	frame := h.sendFrame(batchShapes[0])
	b.ReportAllocs()
	for b.Loop() {
		h.exchange(frame, 16)
	}
}

func BenchmarkPoll(b *testing.B) {
	for _, shape := range batchShapes {
		b.Run(shape.String(), func(b *testing.B) {
			poll := newHotPath(b, "replicated").poller(shape, 200)
			b.SetBytes(int64(shape.messages * shape.size))
			b.ReportAllocs()
			for b.Loop() {
				poll()
			}
		})
	}
}

// The limit leaves room for the race detector, which empties pools at random.
// One allocation for each message would be 200.
func TestARequestAllocatesNothingForEachMessage(t *testing.T) {
	const limit = 12
	h, shape := newHotPath(t, "replicated"), batchShape{200, 100}
	poll, send := h.poller(shape, 10), h.sendFrame(shape)
	for name, request := range map[string]func(){"poll": poll, "send": func() { h.exchange(send, 1) }} {
		if allocations := testing.AllocsPerRun(100, request); allocations > limit {
			t.Errorf("a %s of %s makes %.0f allocations", name, shape, allocations)
		}
	}
}
