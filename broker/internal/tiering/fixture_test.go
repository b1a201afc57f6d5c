package tiering_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The tests' topic has segments of 1 MiB, which hold perSegment messages.
const (
	payloadSize = 32 << 10
	perBatch    = 4
	perSegment  = 32
)

var theTopic = wire.TopicRef{Stream: wire.Identifier{Name: "s"}, Topic: wire.Identifier{Name: "t"}}

func payloadAt(offset int) string {
	return strings.Repeat(fmt.Sprintf("%07d ", offset), payloadSize/8)
}

func withStore(store *memStore, settings config.Tiering) brokertest.Option {
	return func(b *brokertest.Broker) {
		brokertest.Run(store.factory(), nil)(b)
		brokertest.Configure(func(c *config.Config) { c.Modules[slices.IndexFunc(c.Modules, isTiering)].Tiering = &settings })(b)
	}
}

func isTiering(m config.Module) bool { return m.Kind == module.KindTiering }

// fixture is a broker with a store, and a root user's connection to it.
type fixture struct {
	*peer.Peer
	t      testing.TB
	broker *brokertest.Broker
	store  *memStore
	// sent counts the messages of each partition.
	sent [2]int
}

// onFakeClock runs a test in which time passes only while everything waits.
func onFakeClock(t *testing.T, settings config.Tiering, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) { test(start(t, newMemStore(), settings)) })
}

func start(t testing.TB, store *memStore, settings config.Tiering, options ...brokertest.Option) *fixture {
	f := &fixture{t: t, store: store, broker: brokertest.Start(t, append(options, withStore(store, settings), brokertest.InMemory())...)}
	f.connect(wire.V012)
	return f
}

func (f *fixture) connect(dialect wire.Dialect) {
	f.Peer = peer.Dial(f.t, f.broker.Dial, dialect).Login(brokertest.Username, brokertest.Password)
	var details wire.TopicDetails
	if reply := f.Call(wire.CommandGetTopic, &theTopic); len(reply.Payload) > 0 {
		f.Decode(reply, &details)
		f.Fence.Incarnation = details.Partitions[0].Fence.Incarnation
	}
}

func (f *fixture) restart(options ...brokertest.Option) {
	f.broker.Restart(options...)
	f.connect(wire.V012)
}

// pass steps the clock, and keeps the session alive.
func (f *fixture) pass(d time.Duration) {
	for ; d > 0; d -= 5 * time.Second {
		time.Sleep(min(d, 5*time.Second))
		f.Do(wire.CommandPing, nil, nil)
	}
	synctest.Wait()
}

func (f *fixture) settle() { f.pass(10 * time.Second) }

func textOptions(pairs []string) (options []wire.Option) {
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		options = append(options, wire.Option{Key: key, Value: wire.TextValue(value)})
	}
	return options
}

// create makes the topic, with two partitions.
func (f *fixture) create(options ...string) {
	f.t.Helper()
	if !slices.ContainsFunc(options, func(o string) bool { return strings.HasPrefix(o, "segment_size") }) {
		options = append(options, "segment_size=1MiB")
	}
	f.Call(wire.CommandCreateStream, &wire.CreateStream{Name: theTopic.Stream.Name})
	var created wire.TopicDetails
	f.Do(wire.CommandCreateTopic, &wire.CreateTopic{
		Stream: theTopic.Stream, Name: theTopic.Topic.Name, Partitions: 2, Options: textOptions(append(options, "durability=replicated")),
	}, &created)
	f.Fence.Incarnation, f.sent = created.Partitions[0].Fence.Incarnation, [2]int{}
}

func (f *fixture) update(options ...string) {
	f.t.Helper()
	f.Do(wire.CommandUpdate, &wire.Update{Scope: wire.ScopeTopic, Stream: theTopic.Stream, Topic: theTopic.Topic, Set: textOptions(options)}, nil)
}

func (f *fixture) sending(partition uint32, count int) *wire.Send {
	var payloads []string
	for range count {
		payloads = append(payloads, payloadAt(f.sent[partition]))
		f.sent[partition]++
	}
	return &wire.Send{
		TopicRef: theTopic, Partitioning: wire.Partitioning{Kind: wire.PartitionByID, ID: partition},
		Count: uint32(count), Batch: peer.Batch(wire.BatchHeader{}, payloads...),
	}
}

func (f *fixture) send(partition uint32, messages int) {
	f.t.Helper()
	for ; messages > 0; messages -= perBatch {
		f.Do(wire.CommandSend, f.sending(partition, min(messages, perBatch)), nil)
	}
}

// fill creates the topic, and gives partition 0 some sealed segments and one batch more.
func (f *fixture) fill(segments int, options ...string) {
	f.t.Helper()
	f.create(options...)
	f.send(0, segments*perSegment+perBatch)
}

func polling(partition uint32, strategy wire.Strategy, count int) *wire.Poll {
	consumer := wire.Consumer{Kind: wire.ConsumerSingle, ID: wire.Identifier{Name: "c"}}
	return &wire.Poll{
		OffsetRef: wire.OffsetRef{Consumer: consumer, TopicRef: theTopic, HasPartition: true, Partition: partition},
		Strategy:  strategy, Count: uint32(count),
	}
}

func at(offset int) wire.Strategy { return wire.Strategy{Kind: wire.FromOffset, Value: uint64(offset)} }

// check fails the test unless batches hold the messages from first on, and returns their number.
func (f *fixture) check(batches []byte, first int) int {
	f.t.Helper()
	payloads := f.Payloads(batches)
	for i, payload := range payloads {
		if payload != payloadAt(first+i) {
			f.t.Fatalf("message %d of a read from offset %d is %.8q", i, first, payload)
		}
	}
	return len(payloads)
}

// expect polls partition 0 once, and wants exactly count messages from first on.
func (f *fixture) expect(strategy wire.Strategy, first, count int) {
	f.t.Helper()
	var polled wire.Polled
	f.Do(wire.CommandPoll, polling(0, strategy, count), &polled)
	if got := f.check(polled.Batches, first); got != count {
		f.t.Fatalf("a poll for %d messages from offset %d gave %d", count, first, got)
	}
}

// expectFrom reads all of partition 0, in polls that fit neither batches nor segments.
func (f *fixture) expectFrom(first int) {
	f.t.Helper()
	const step = 23
	f.expect(wire.Strategy{Kind: wire.FromFirst}, first, 1)
	for offset := first; offset < f.sent[0]; offset += step {
		f.expect(at(offset), offset, min(step, f.sent[0]-offset))
	}
}

// files returns the segment files of all partitions, and their size.
func (f *fixture) files() (paths []string, bytes int64) {
	paths, _ = filepath.Glob(filepath.Join(f.broker.Status().DataDir, "partitions", "*", "*.log"))
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			bytes += info.Size()
		}
	}
	return paths, bytes
}

func (f *fixture) wantCounts(files, objects int) {
	f.t.Helper()
	if paths, _ := f.files(); len(paths) != files || len(f.store.keys()) != objects {
		f.t.Fatalf("there are %d files and %d objects, want %d and %d:\n%s", len(paths), len(f.store.keys()), files, objects,
			strings.Join(append(paths, f.store.keys()...), "\n"))
	}
}

// wantProblem with no words wants none.
func (f *fixture) wantProblem(words string) {
	f.t.Helper()
	problems := strings.Join(f.broker.Status().Problems, "\n")
	if !strings.Contains(problems, words) || words == "" && problems != "" {
		f.t.Fatalf("the problems are %q, want %q", problems, words)
	}
}

func (f *fixture) metric(name string) float64 {
	f.t.Helper()
	value, known := f.broker.Status().Metrics["galgo_tiering_"+name]
	if !known {
		f.t.Fatalf("there is no metric %s", name)
	}
	return value
}

func (f *fixture) describe() (details wire.TopicDetails, local, remote uint64) {
	f.t.Helper()
	f.Do(wire.CommandGetTopic, &theTopic, &details)
	for _, option := range details.Derived {
		switch option.Key {
		case "local_bytes":
			local = binary.LittleEndian.Uint64(option.Value.Bytes)
		case "remote_bytes":
			remote = binary.LittleEndian.Uint64(option.Value.Bytes)
		}
	}
	return details, local, remote
}
