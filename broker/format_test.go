package broker_test

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var newFixture = flag.String("fixture", "", "write a data directory of today's format to this new `path`")

// A fixture has two streams with the same history. The first is in checkpoints,
// and the second only in the records after them, as a crash leaves it.
var fixtureStreams = []string{"checkpointed", "replayed"}

// fixtureWriter has the same identity in the fixture's maker and in its readers.
type fixtureWriter struct {
	*peer.Peer
	stream wire.Identifier
	topic  wire.TopicRef
	group  wire.GroupRef
}

func newFixtureWriter(t *testing.T, b *brokertest.Broker, stream string) fixtureWriter {
	w := fixtureWriter{Peer: peer.Dial(t, b.Dial, wire.V012), stream: wire.Identifier{Name: stream}}
	w.topic = wire.TopicRef{Stream: w.stream, Topic: wire.Identifier{Name: "é/topic"}}
	w.group = wire.GroupRef{TopicRef: w.topic, Group: wire.Identifier{Name: "group"}}
	w.Client, w.Secret = wire.ClientID{stream[0]}, wire.BindSecret{stream[1]}
	return w
}

func (w fixtureWriter) route() (topic wire.TopicDetails) {
	w.Do(wire.CommandGetTopic, &w.topic, &topic)
	w.Fence.Incarnation = topic.Partitions[0].Fence.Incarnation
	return topic
}

func (w fixtureWriter) send(header wire.BatchHeader, payloads ...string) *wire.Send {
	return &wire.Send{TopicRef: w.topic, Partitioning: wire.Partitioning{Kind: wire.PartitionByID}, Count: uint32(len(payloads)), Batch: peer.Batch(header, payloads...)}
}

func (w fixtureWriter) place(kind wire.ConsumerKind, name string) wire.OffsetRef {
	return wire.OffsetRef{Consumer: wire.Consumer{Kind: kind, ID: wire.Identifier{Name: name}}, TopicRef: w.topic, HasPartition: true}
}

// writeOnce makes one write of each kind that is remembered, and returns their offsets.
func (w fixtureWriter) writeOnce(producerRequest uint64) (offsets []uint64) {
	confirm := func(command wire.Command, body wire.Body) {
		var sent wire.Sent
		w.Do(command, body, &sent)
		offsets = append(offsets, sent[0].BaseOffset)
	}
	w.Request = 1000
	confirm(wire.CommandSend, w.send(wire.BatchHeader{}, "numbered"))
	w.Do(wire.CommandCreatePartitions, &wire.Resize{TopicRef: w.topic, Count: 1}, nil)
	w.Request = producerRequest
	confirm(wire.CommandSend, w.send(wire.BatchHeader{HasProducer: true, Producer: wire.Producer{ID: 7, Epoch: 1}}, "sequenced"))
	confirm(wire.CommandKeyedSend, &wire.KeyedSend{Key: "key", Digest: 9, Send: *w.send(wire.BatchHeader{}, "keyed")})
	return offsets
}

func filler(letter string) string { return strings.Repeat(letter, 20_000) }

func (w fixtureWriter) makeHistory() {
	option := func(key, value string) wire.Option { return wire.Option{Key: key, Value: wire.TextValue(value)} }
	var stream wire.StreamDetails
	w.Login(brokertest.Username, brokertest.Password)
	w.Do(wire.CommandCreateStream, &wire.CreateStream{Name: w.stream.Name}, &stream)
	w.Do(wire.CommandCreateTopic, &wire.CreateTopic{Stream: w.stream, Name: "deleted", Partitions: 1}, nil)
	w.Do(wire.CommandCreateTopic, &wire.CreateTopic{Stream: w.stream, Name: "first name", Partitions: 8, Options: []wire.Option{option("segment_size", "1MiB")}}, nil)
	w.Do(wire.CommandDeleteTopic, &wire.TopicRef{Stream: w.stream}, nil)
	w.Do(wire.CommandUpdate, &wire.Update{
		Scope: wire.ScopeTopic, Stream: w.stream, Topic: wire.Identifier{ID: 1},
		Set: []wire.Option{option("name", w.topic.Topic.Name), option("max_topic_size", "1MiB")},
	}, nil)
	w.route()
	w.Do(wire.CommandSend, w.send(wire.BatchHeader{}, "purged"), nil)
	w.Do(wire.CommandPurgeTopic, &w.topic, nil)
	w.route()
	for _, letter := range []string{"a", "b"} {
		w.Do(wire.CommandSend, w.send(wire.BatchHeader{}, filler(letter), filler(letter)), nil)
		time.Sleep(2 * time.Second) // on the fake clock, for the size limit to seal the segment
	}
	w.Do(wire.CommandDeleteSegments, &wire.DeleteSegments{PartitionRef: wire.PartitionRef{TopicRef: w.topic}, Count: 1}, nil)

	w.Do(wire.CommandCreateGroup, &wire.CreateGroup{TopicRef: w.topic, Name: "deleted"}, nil)
	w.Do(wire.CommandDeleteGroup, &wire.GroupRef{TopicRef: w.topic}, nil)
	w.Do(wire.CommandCreateGroup, &wire.CreateGroup{TopicRef: w.topic, Name: w.group.Group.Name}, nil)
	w.Do(wire.CommandJoinGroup, &w.group, nil)
	w.Do(wire.CommandResetGroup, &wire.ResetGroup{GroupRef: w.group, To: wire.ResetToOffset, Offset: 3}, nil)
	w.Do(wire.CommandStoreOffset, &wire.StoreOffset{OffsetRef: w.place(wire.ConsumerSingle, "reader"), Offset: 3}, nil)
	w.Do(wire.CommandCreateUser, &wire.CreateUser{
		Name: w.stream.Name, Password: "their-password", Status: wire.UserActive,
		Permissions: &wire.Permissions{Streams: []wire.StreamPermissions{{ID: stream.ID, Rights: wire.ReadStreams}}},
	}, nil)
	w.writeOnce(2000)
}

func TestWriteFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("run with -fixture PATH when a new format is introduced")
	}
	synctest.Test(t, func(t *testing.T) {
		b := brokertest.Start(t, brokertest.InMemory())
		newFixtureWriter(t, b, fixtureStreams[0]).makeHistory()
		b.Restart()
		w := newFixtureWriter(t, b, fixtureStreams[1])
		w.makeHistory()
		synctest.Wait()
		if err := os.CopyFS(*newFixture, os.DirFS(b.Status().DataDir)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestFormat1OpensWhole(t *testing.T) {
	b := brokertest.Start(t, brokertest.Configure(func(c *config.Config) {
		if err := os.CopyFS(c.DataDir, os.DirFS("testdata/format-1")); err != nil {
			t.Fatal(err)
		}
	}))
	equal(t, "problems", b.Status().Problems, []string{})
	for id, stream := range fixtureStreams {
		w := newFixtureWriter(t, b, stream)
		var loggedIn wire.LoggedIn
		w.Do(wire.CommandBind, &wire.Bind{SDK: peer.SDK, Client: w.Client, BindSecret: w.Secret}, &loggedIn)
		w.Session = loggedIn.Session
		w.route()
		equal(t, "the offsets of repeats", w.writeOnce(3000), []uint64{4, 5, 6})

		topic := w.route()
		equal(t, "the topic", fmt.Sprint(topic.ID, topic.PartitionCount, topic.Messages, len(topic.Options)), "1 9 5 2")
		var polled wire.Polled
		w.Do(wire.CommandPoll, &wire.Poll{OffsetRef: w.place(wire.ConsumerSingle, "other"), Strategy: wire.Strategy{Kind: wire.FromFirst}, Count: 99}, &polled)
		equal(t, "messages", w.Payloads(polled.Batches), []string{filler("b"), filler("b"), "numbered", "sequenced", "keyed"})
		var single, group wire.StoredOffset
		w.Do(wire.CommandGetOffset, new(w.place(wire.ConsumerSingle, "reader")), &single)
		w.Do(wire.CommandGetOffset, new(w.place(wire.ConsumerGroup, "group")), &group)
		equal(t, "stored offsets", []uint64{single.Offset, group.Offset}, []uint64{3, 2})
		var details wire.GroupDetails
		w.Do(wire.CommandGetGroup, &w.group, &details)
		equal(t, "the group", fmt.Sprint(details.ID, details.Members), "1 [{0 [0 1 2 3 4 5 6 7 8]}]")

		var streams wire.StreamList
		peer.Dial(t, b.Dial, wire.V011).Login(stream, "their-password").Do(wire.CommandListStreams, nil, &streams)
		if len(streams) != 1 || streams[0].ID != uint32(id) || streams[0].TopicCount != 1 {
			t.Errorf("the user %s sees %+v", stream, streams)
		}
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.100v, want %.100v", what, got, want)
	}
}
