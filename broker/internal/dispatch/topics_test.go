package dispatch_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAnyNameIsSafe(t *testing.T) {
	b := brokertest.Start(t)
	u := root(t, b, wire.V012)
	names := []string{"../x", "a/b", "CON", strings.Repeat("é", 127) + "x", "name", "NAME", " name", "123", "\x00", "\ufffd", "<\u2028\"\\>"}
	for _, name := range names {
		ref := wire.TopicRef{Stream: named(name), Topic: named(name)}
		var created wire.TopicDetails
		u.Do(wire.CommandCreateStream, &wire.CreateStream{Name: name}, nil)
		u.Do(wire.CommandCreateTopic, &wire.CreateTopic{Stream: ref.Stream, Name: name, Partitions: 1}, &created)
		u.Do(wire.CommandCreateGroup, &wire.CreateGroup{TopicRef: ref, Name: name}, nil)
		send := sending(0, name)
		send.TopicRef, u.Fence.Incarnation = ref, created.Partitions[0].Fence.Incarnation
		u.Do(wire.CommandSend, send, nil)
	}
	b.Restart()
	u = root(t, b, wire.V011)
	for _, name := range names {
		poll := committing(polling(wire.Consumer{Kind: wire.ConsumerSingle, ID: named(name)}, 0, fromNext, 9))
		poll.TopicRef = wire.TopicRef{Stream: named(name), Topic: named(name)}
		equal(t, "messages", u.poll(poll), []string{name})
		u.Do(wire.CommandJoinGroup, &wire.GroupRef{TopicRef: poll.TopicRef, Group: named(name)}, nil)
	}
}

func TestIDsAreReusedAndNamesAreUnique(t *testing.T) {
	u := root(t, brokertest.Start(t), wire.V011)
	create := func(name string) uint32 {
		var created wire.StreamDetails
		u.Do(wire.CommandCreateStream, &wire.CreateStream{Name: name}, &created)
		return created.ID
	}
	equal(t, "ids", []uint32{create("a"), create("b"), create("c")}, []uint32{0, 1, 2})
	u.Do(wire.CommandDeleteStream, &wire.Identifier{ID: 1}, nil)
	equal(t, "ids after a delete", []uint32{create("d"), create("b")}, []uint32{1, 3})
	u.Expect(wire.StatusStreamExists, wire.CommandCreateStream, &wire.CreateStream{Name: "a"})
	u.Expect(wire.StatusStreamExists, wire.CommandUpdateStream, &wire.UpdateStream{Stream: named("a"), Name: "b"})
	u.Do(wire.CommandUpdateStream, &wire.UpdateStream{Stream: named("a"), Name: "a"}, nil)
	u.Do(wire.CommandUpdateStream, &wire.UpdateStream{Stream: named("a"), Name: "e"}, nil)
	equal(t, "the old name's id", create("a"), 4)
}

func TestEachCommandsWayOfSayingMissing(t *testing.T) {
	const empty = wire.StatusOK
	b := brokertest.Start(t)
	root(t, b, wire.V012).withTopic(1)
	noTopic, partition := wire.TopicRef{Stream: theStream, Topic: named("missing")}, placeOf(asSingle, 5)
	lost := wire.OffsetRef{Consumer: asSingle, TopicRef: noTopic, HasPartition: true}
	for _, test := range []struct {
		command  wire.Command
		body     wire.Body
		old, new wire.Status
	}{
		{wire.CommandGetStream, &noTopic.Topic, empty, empty},
		{wire.CommandGetTopic, &noTopic, empty, empty},
		{wire.CommandGetGroup, &theGroup, empty, empty},
		{wire.CommandGetUser, &wire.UserRef{User: named("missing")}, empty, empty},
		{wire.CommandGetClient, &wire.ClientRef{ID: 999}, empty, empty},
		{wire.CommandListGroups, &noTopic, 2010, 2010},
		{wire.CommandDeleteStream, &noTopic.Topic, 1009, 1009},
		{wire.CommandPurgeTopic, &noTopic, 2010, 2010},
		{wire.CommandDeleteUser, &wire.UserRef{User: named("missing")}, 20, 20},
		{wire.CommandSend, sending(5, "x"), 20, 3007},
		{wire.CommandPoll, &wire.Poll{OffsetRef: lost, Strategy: fromFirst}, 2010, 2010},
		{wire.CommandPoll, &wire.Poll{OffsetRef: partition, Strategy: fromFirst}, 3007, 3007},
		{wire.CommandGetOffset, &lost, empty, 2010},
		{wire.CommandGetOffset, &partition, 3007, 3007},
		{wire.CommandStoreOffset, &wire.StoreOffset{OffsetRef: lost}, 20, 2010},
		{wire.CommandDeletePartitions, &wire.Resize{TopicRef: theTopic, Count: 2}, 2019, 2019},
		{wire.CommandCreatePartitions, &wire.Resize{TopicRef: theTopic}, 2015, 2015},
		{wire.CommandCreateTopic, &wire.CreateTopic{Stream: theStream, Name: "many", Partitions: 1001}, 2015, 2015},
		{wire.CommandMetadataChanges, nil, 3, 5},
	} {
		for dialect, want := range map[wire.Dialect]wire.Status{wire.V011: test.old, wire.V012: test.new} {
			equal(t, "the payload", len(root(t, b, dialect).Expect(want, test.command, test.body).Payload), 0)
		}
	}
}

func TestAKeyPicksThePartitionThatClientsPick(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		u := root(t, brokertest.Start(t), dialect).withTopic(3)
		u.Do(wire.CommandCreatePartitions, &wire.Resize{TopicRef: theTopic, Count: 4}, nil)
		for _, key := range words("a b c d e f g h") {
			send := sending(0, "x")
			send.Partitioning = wire.Partitioning{Kind: wire.PartitionByKey, Key: []byte(key)}
			equal(t, key, u.confirmation(u.Call(wire.CommandSend, send)).Partition, wire.PartitionOfKey([]byte(key), 7))
		}
	})
}

func spelled(options []wire.Option) (pairs []string) {
	for _, option := range options {
		value := string(option.Value.Bytes)
		if option.Value.Kind != wire.KindText {
			value = fmt.Sprint(binary.LittleEndian.Uint64(append(option.Value.Bytes, make([]byte, 8)...)))
		}
		pairs = append(pairs, option.Key+"="+value)
	}
	return pairs
}

func TestOptionsAreResolvedOrRefused(t *testing.T) {
	u := root(t, brokertest.Start(t), wire.V012)
	u.withTopic(1, "message_expiry=1h 30m", "segment_size=2 MiB", "durability=Replicated", "max_topic_size=server_default", "partition_resize_policy=fixed")
	equal(t, "given", spelled(u.topic().Options), words("message_expiry=5400000000 segment_size=2097152 durability=replicated partition_resize_policy=fixed"))
	u.Expect(wire.StatusPartitionsFixed, wire.CommandCreatePartitions, &wire.Resize{TopicRef: theTopic, Count: 1})

	for option, want := range map[string]wire.Status{
		"enforce_fsync=true": 4041, "name=x": 4042, "segment_size=1000": 4042, "durability=maybe": 4042, "message_expiry=soon": 4042,
		"messages_required_to_save=0": 4042, "preallocate_segments=2": 4042, "max_topic_size=1MiB": 1019, "replication_factor=3": 2018,
	} {
		u.Expect(want, wire.CommandCreateTopic, &wire.CreateTopic{Stream: theStream, Name: "other", Options: textOptions(option)})
	}
	for option, want := range map[string]wire.Status{"encryption_key=k": 4106, "encryption_key_source=server": 4105, "durability=persisted": 4041} {
		u.Expect(want, wire.CommandCreateStream, &wire.CreateStream{Name: "other", Options: textOptions(option)})
	}

	update := func(want wire.Status, reset string, set ...string) {
		t.Helper()
		u.Expect(want, wire.CommandUpdate, &wire.Update{Scope: wire.ScopeTopic, Stream: theStream, Topic: wire.Identifier{}, Reset: words(reset), Set: textOptions(set...)})
	}
	update(3, "")
	update(3, "", "message_expiry=0")
	update(3, "message_expiry", "message_expiry=1s")
	update(4103, "", "compression_algorithm=gzip")
	update(4104, "name")
	update(1019, "", "max_topic_size=1MiB")
	update(0, "message_expiry", "max_topic_size=4MiB")
	equal(t, "given after the update", spelled(u.topic().Options), words("max_topic_size=4194304 segment_size=2097152 durability=replicated partition_resize_policy=fixed"))
}

func TestTheConfigurationGivesDefaultsAndAFloor(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1, "durability=replicated")
		syncsOfASend := func() float64 {
			before := b.Status().Metrics["galgo_kernel_syncs_total"]
			u.send(0, "x")
			return b.Status().Metrics["galgo_kernel_syncs_total"] - before
		}
		equal(t, "derived", spelled(u.topic().Derived)[1], "message_expiry=60000000")
		equal(t, "syncs without a floor", syncsOfASend(), 0)

		b.Restart(brokertest.Configure(func(c *config.Config) { c.Topics.MinDurability = "persisted" }))
		equal(t, "the bind", u.Rebind(), wire.StatusOK)
		equal(t, "reported", spelled(u.topic().Options), words("durability=persisted"))
		equal(t, "syncs with one", syncsOfASend(), 1)
	}, brokertest.Configure(func(c *config.Config) { c.Topics.MessageExpiry = 60e6 }))
}

func TestStatsAndClientsCountWhatIsThere(t *testing.T) {
	b := brokertest.Start(t)
	u := root(t, b, wire.V012).withTopic(2).withGroup()
	u.send(0, "a", "b")
	u.send(1, "c")
	root(t, b, wire.V011)
	var stats wire.Stats
	u.Do(wire.CommandStats, nil, &stats)
	equal(t, "streams, topics, partitions, segments, groups, clients",
		[]uint32{stats.Streams, stats.Topics, stats.Partitions, stats.Segments, stats.Groups, stats.Clients}, []uint32{1, 1, 2, 2, 1, 2})
	equal(t, "messages and bytes", []uint64{stats.Messages, stats.MessageBytes}, []uint64{3, 2*256 + 3*49})

	var me wire.ClientDetails
	var clients wire.ClientList
	u.Do(wire.CommandGetMe, nil, &me)
	u.Do(wire.CommandListClients, nil, &clients)
	equal(t, "me", me.Client, wire.Client{ID: 1, Transport: 1, Address: u.Conn.LocalAddr().String()})
	equal(t, "the first client", clients[0], me.Client)
}

func TestASnapshotHoldsNoSecret(t *testing.T) {
	u := root(t, brokertest.Start(t), wire.V011)
	payload := u.Expect(wire.StatusOK, wire.CommandSnapshot, &wire.Snapshot{Compression: 4, Parts: []wire.SnapshotPart{wire.SnapshotAll}}).Payload
	archive, err := zip.NewReader(bytes.NewReader(payload), int64(len(payload)))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "files", len(archive.File), 5)
	for _, file := range archive.File {
		opened, err := file.Open()
		if err != nil {
			t.Fatal(err)
		}
		text, err := io.ReadAll(opened)
		if err != nil || len(text) == 0 || bytes.Contains(text, []byte(brokertest.Password)) || bytes.Contains(text, []byte("argon2id$")) {
			t.Errorf("%s: %v\n%s", file.Name, err, text)
		}
	}
}
