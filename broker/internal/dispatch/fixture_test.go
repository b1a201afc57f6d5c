package dispatch_test

import (
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func named(name string) wire.Identifier { return wire.Identifier{Name: name} }

// Most tests use one topic, and one group in it.
var (
	theStream = named("s")
	theTopic  = wire.TopicRef{Stream: theStream, Topic: named("t")}
	theGroup  = wire.GroupRef{TopicRef: theTopic, Group: named("g")}
	asGroup   = wire.Consumer{Kind: wire.ConsumerGroup, ID: theGroup.Group}
	asSingle  = wire.Consumer{Kind: wire.ConsumerSingle, ID: named("c")}
	fromFirst = wire.Strategy{Kind: wire.FromFirst}
	fromNext  = wire.Strategy{Kind: wire.FromNext}
)

var dialects = map[string]wire.Dialect{"0.11": wire.V011, "0.12": wire.V012}

func inBothDialects(t *testing.T, test func(*testing.T, wire.Dialect)) {
	for name, dialect := range dialects {
		t.Run(name, func(t *testing.T) { test(t, dialect) })
	}
}

// onFakeClock runs a test with a broker whose time passes only in pass.
func onFakeClock(t *testing.T, test func(*testing.T, *brokertest.Broker), options ...brokertest.Option) {
	synctest.Test(t, func(t *testing.T) { test(t, brokertest.Start(t, append(options, brokertest.InMemory())...)) })
}

// pass steps the fake clock, while some peers keep their sessions alive.
func pass(d time.Duration, alive ...user) {
	for ; d > 0; d -= time.Second {
		time.Sleep(min(d, time.Second))
		for _, u := range alive {
			u.Do(wire.CommandPing, nil, nil)
		}
	}
	synctest.Wait()
}

// user is a peer with shorthands for theTopic.
type user struct{ *peer.Peer }

func root(t *testing.T, b *brokertest.Broker, dialect wire.Dialect) user {
	t.Helper()
	return user{peer.Dial(t, b.Dial, dialect).Login(brokertest.Username, brokertest.Password)}
}

// textOptions takes "key=value" pairs.
func textOptions(pairs ...string) (options []wire.Option) {
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		options = append(options, wire.Option{Key: key, Value: wire.TextValue(value)})
	}
	return options
}

// withTopic creates theTopic, and its stream if need be.
func (u user) withTopic(partitions uint32, options ...string) user {
	u.T.Helper()
	u.Call(wire.CommandCreateStream, &wire.CreateStream{Name: theStream.Name})
	var created wire.TopicDetails
	u.Do(wire.CommandCreateTopic, &wire.CreateTopic{Stream: theStream, Name: theTopic.Topic.Name, Partitions: partitions, Options: textOptions(options...)}, &created)
	if partitions > 0 {
		u.Fence.Incarnation = created.Partitions[0].Fence.Incarnation
	}
	return u
}

func (u user) withGroup() user {
	u.T.Helper()
	u.Do(wire.CommandCreateGroup, &wire.CreateGroup{TopicRef: theTopic, Name: theGroup.Group.Name}, nil)
	return u
}

// routed learns the incarnation of theTopic's first partition.
func (u user) routed() user {
	u.T.Helper()
	u.Fence.Incarnation = u.topic().Partitions[0].Fence.Incarnation
	return u
}

func (u user) topic() (details wire.TopicDetails) {
	u.T.Helper()
	u.Do(wire.CommandGetTopic, &theTopic, &details)
	return details
}

func sending(partition uint32, payloads ...string) *wire.Send {
	return &wire.Send{
		TopicRef: theTopic, Partitioning: wire.Partitioning{Kind: wire.PartitionByID, ID: partition},
		Count: uint32(len(payloads)), Batch: peer.Batch(wire.BatchHeader{}, payloads...),
	}
}

func (u user) confirmation(reply peer.Reply) wire.Confirmation {
	u.T.Helper()
	var sent wire.Sent
	u.Decode(reply, &sent)
	return sent[0]
}

func (u user) send(partition uint32, payloads ...string) (baseOffset uint64) {
	u.T.Helper()
	return u.confirmation(u.Call(wire.CommandSend, sending(partition, payloads...))).BaseOffset
}

func placeOf(consumer wire.Consumer, partition uint32) wire.OffsetRef {
	return wire.OffsetRef{Consumer: consumer, TopicRef: theTopic, HasPartition: true, Partition: partition}
}

func polling(consumer wire.Consumer, partition uint32, from wire.Strategy, count uint32) *wire.Poll {
	return &wire.Poll{OffsetRef: placeOf(consumer, partition), Strategy: from, Count: count}
}

func committing(poll *wire.Poll) *wire.Poll {
	poll.AutoCommit = true
	return poll
}

func waiting(poll *wire.Poll, wait time.Duration) *wire.LongPoll {
	return &wire.LongPoll{Poll: *poll, MinCount: 1, MaxBytes: 1 << 20, WaitMicros: uint64(wait.Microseconds()), TimeoutMicros: uint64((wait + time.Second).Microseconds())}
}

func storing(consumer wire.Consumer, partition uint32, offset uint64) *wire.StoreOffset {
	return &wire.StoreOffset{OffsetRef: placeOf(consumer, partition), Offset: offset}
}

func (u user) polled(reply peer.Reply) []string {
	u.T.Helper()
	var polled wire.Polled
	u.Decode(reply, &polled)
	payloads := u.Payloads(polled.Batches)
	equal(u.T, "the count of messages", int(polled.Count), len(payloads))
	return payloads
}

func (u user) poll(poll *wire.Poll) []string {
	u.T.Helper()
	return u.polled(u.Call(wire.CommandPoll, poll))
}

func (u user) all(partition uint32) []string {
	u.T.Helper()
	return u.poll(polling(asSingle, partition, fromFirst, 1<<20))
}

// stored returns a consumer's stored offset, or -1.
func (u user) stored(consumer wire.Consumer, partition uint32) int {
	u.T.Helper()
	reply := u.Expect(wire.StatusOK, wire.CommandGetOffset, new(placeOf(consumer, partition)))
	if len(reply.Payload) == 0 {
		return -1
	}
	var stored wire.StoredOffset
	u.Decode(reply, &stored)
	return int(stored.Offset)
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.200v, want %.200v", what, got, want)
	}
}

func words(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Fields(text)
}
