package dispatch_test

import (
	"strconv"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAResentSendIsStoredOnceAcrossReconnectsAndRestarts(t *testing.T) {
	b := brokertest.Start(t)
	u := root(t, b, wire.V012).withTopic(1)
	u.send(0, "before")
	frame := u.Frame(wire.CommandSend, sending(0, "once"))
	first := u.Exchange(frame)
	u.send(0, "after")
	for _, interrupt := range []func(){func() {}, func() { b.Restart() }} {
		interrupt()
		equal(t, "the bind", u.Rebind(), wire.StatusOK)
		equal(t, "the repeat's reply", u.Exchange(frame), first)
	}
	equal(t, "the marker", first.Committed, true)
	equal(t, "the first offset", u.confirmation(first).BaseOffset, 1)
	equal(t, "messages", u.all(0), words("before once after"))
	equal(t, "duplicates since the restart", b.Status().Metrics["galgo_kernel_duplicates_total"], 1)
}

func TestAnOldStyleRepeatMustMatchInContent(t *testing.T) {
	u := root(t, brokertest.Start(t), wire.V011).withTopic(1)
	for _, payload := range words("a a b b c") {
		u.Request = 100
		u.send(0, payload)
	}
	equal(t, "messages", u.all(0), words("a b c"))
}

func TestARepeatOfABalancedSendFindsItsPartition(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		u := root(t, brokertest.Start(t), dialect).withTopic(3)
		for i := range 60 {
			send := sending(0, strconv.Itoa(i))
			send.Partitioning = wire.Partitioning{Kind: wire.PartitionBalanced}
			frame := u.Frame(wire.CommandSend, send)
			equal(t, "the repeat", u.confirmation(u.Exchange(frame)), u.confirmation(u.Exchange(frame)))
		}
		for partition := range uint32(3) {
			if n := len(u.all(partition)); n < 19 || n > 21 || dialect == wire.V011 && n != 20 {
				t.Errorf("partition %d has %d of 60 messages", partition, n)
			}
		}
	})
}

func TestAnOldStyleBalancedRepeatOutlastsNewPartitions(t *testing.T) {
	u := root(t, brokertest.Start(t), wire.V011).withTopic(1)
	var frame []byte
	for _, payload := range words("a b") {
		send := sending(0, payload)
		send.Partitioning = wire.Partitioning{Kind: wire.PartitionBalanced}
		frame = u.Frame(wire.CommandSend, send)
		u.Exchange(frame)
	}
	u.Do(wire.CommandCreatePartitions, &wire.Resize{TopicRef: theTopic, Count: 1}, nil)
	equal(t, "the repeat's partition", u.confirmation(u.Exchange(frame)).Partition, 0)
	equal(t, "messages in the new partition", u.all(1), nil)
}

func TestAWriteTooOldToJudgeIsNeverASuccess(t *testing.T) {
	for dialect, want := range map[wire.Dialect]wire.Status{wire.V011: wire.StatusAlreadyApplied, wire.V012: wire.StatusRequestTooOld} {
		u := root(t, brokertest.Start(t), dialect).withTopic(1)
		send, create := u.Frame(wire.CommandSend, sending(0, "late")), u.Frame(wire.CommandCreateStream, &wire.CreateStream{Name: "late"})
		for i := range 20 {
			u.send(0, strconv.Itoa(i))
			u.Do(wire.CommandCreateStream, &wire.CreateStream{Name: strconv.Itoa(i)}, nil)
		}
		equal(t, "a late send", u.Exchange(send).Status, want)
		equal(t, "a late catalog write", u.Exchange(create).Status, want)
	}
}

func TestARepeatedCatalogWriteGetsItsFirstReply(t *testing.T) {
	b := brokertest.Start(t)
	u := root(t, b, wire.V012).withTopic(1)
	other := wire.TopicRef{Stream: theStream, Topic: named("other")}
	frames := [][]byte{
		u.Frame(wire.CommandCreateTopic, &wire.CreateTopic{Stream: theStream, Name: "other", Partitions: 2}),
		u.Frame(wire.CommandCreateTopic, &wire.CreateTopic{Stream: theStream, Name: "other"}),
		u.Frame(wire.CommandDeleteTopic, &other),
		u.Frame(wire.CommandDeleteTopic, &other),
		u.Frame(wire.CommandCreatePartitions, &wire.Resize{TopicRef: theTopic, Count: 2}),
	}
	var first []peer.Reply
	for i, want := range []wire.Status{wire.StatusOK, wire.StatusTopicExists, wire.StatusOK, wire.StatusTopicNotFound, wire.StatusOK} {
		first = append(first, u.Exchange(frames[i]))
		if reply := first[i]; reply.Outcome != want || !reply.Committed || reply.Status != wire.StatusOK || reply.Commit == 0 {
			t.Errorf("write %d: got %+v, want a committed %v", i, reply, want)
		}
	}
	b.Restart()
	equal(t, "the bind", u.Rebind(), wire.StatusOK)
	for i, frame := range frames {
		equal(t, "repeat "+strconv.Itoa(i), u.Exchange(frame), first[i])
	}
	equal(t, "partitions", u.topic().PartitionCount, 3)

	u.Request = wire.ParseRequestHeader(frames[4]).Request - 1
	u.Expect(wire.StatusInvalidCommand, wire.CommandDeleteTopic, &theTopic)
}

func TestAResendAfterAPurgeGetsTheSameAnswerWithOrWithoutARestart(t *testing.T) {
	for _, restart := range []bool{false, true} {
		b := brokertest.Start(t)
		u := root(t, b, wire.V012).withTopic(1)
		frame := u.Frame(wire.CommandSend, sending(0, "old"))
		equal(t, "the send", u.Exchange(frame).Outcome, wire.StatusOK)
		u.Do(wire.CommandPurgeStream, &theStream, nil)
		if restart {
			b.Restart()
			equal(t, "the bind", u.Rebind(), wire.StatusOK)
		}
		equal(t, "the resend", u.Exchange(frame).Status, wire.StatusWrongIncarnation)
		u.routed().Request = wire.ParseRequestHeader(frame).Request - 1
		equal(t, "the same number in the new history", u.send(0, "new"), 0)
		equal(t, "messages", u.all(0), words("new"))
	}
}

func TestANewSessionIsNeverTakenForAnOldOne(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		b := brokertest.Start(t)
		u := root(t, b, dialect).withTopic(1)
		for i := range uint64(3) {
			// The client id, the request number and the content are all the same.
			u.Request = 10
			equal(t, "the offset", u.send(0, "same"), i)
			u.Do(wire.CommandLogout, nil, nil)
			b.Restart()
			u.Redial()
			u.Login(brokertest.Username, brokertest.Password)
		}
	})
}

func TestAnIdempotentProducerIsKnownAcrossSessions(t *testing.T) {
	b := brokertest.Start(t)
	root(t, b, wire.V012).withTopic(1)
	produce := func(epoch uint16, sequence uint32, payload string) peer.Reply {
		send := sending(0, payload)
		send.Batch = peer.Batch(wire.BatchHeader{HasProducer: true, Producer: wire.Producer{ID: 7, Epoch: epoch, Sequence: sequence}}, payload)
		return root(t, b, wire.V012).routed().Call(wire.CommandSend, send)
	}
	equal(t, "an unknown producer", produce(1, 1, "b").Outcome, wire.StatusProducerUnknown)
	first := produce(1, 0, "a")
	equal(t, "a repeat", produce(1, 0, "a").Payload, first.Payload)
	equal(t, "a gap", produce(1, 2, "c").Outcome, wire.StatusSequenceOutOfOrder)
	equal(t, "an old epoch", produce(0, 1, "b").Outcome, wire.StatusProducerFenced)
	equal(t, "the next", produce(1, 1, "b").Outcome, wire.StatusOK)

	old := root(t, b, wire.V011)
	var polled wire.Polled
	old.Do(wire.CommandPoll, polling(asSingle, 0, fromFirst, 10), &polled)
	equal(t, "a producer section for 0.11", wire.ParseBatchHeader(polled.Batches).HasProducer, false)
	equal(t, "messages", old.Payloads(polled.Batches), words("a b"))
}

func TestAHeldCommitNeverLandsInANewHistory(t *testing.T) {
	for name, renew := range map[string]func(user){
		"purge": func(u user) { u.Do(wire.CommandPurgeTopic, &theTopic, nil) },
		"delete and create": func(u user) {
			u.Do(wire.CommandDeleteTopic, &theTopic, nil)
			u.withTopic(1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := brokertest.Start(t)
			u := root(t, b, wire.V012).withTopic(1)
			u.send(0, "old", "old", "old")
			poll, commit := u.Frame(wire.CommandPoll, committing(polling(asSingle, 0, fromNext, 3))), u.Frame(wire.CommandStoreOffset, storing(asSingle, 0, 2))
			renew(u)
			u.routed().send(0, words("1 2 3 4 5")...)
			equal(t, "the held poll", u.Exchange(poll).Status, wire.StatusWrongIncarnation)
			equal(t, "the held commit", u.Exchange(commit).Status, wire.StatusWrongIncarnation)
			equal(t, "delivered", u.poll(polling(asSingle, 0, fromNext, 10)), words("1 2 3 4 5"))
		})
	}
}

func TestARepeatIsFoundAfterPartitionsAreAddedOrRemoved(t *testing.T) {
	b := brokertest.Start(t)
	u, old := root(t, b, wire.V012).withTopic(2), root(t, b, wire.V011)
	type sent struct {
		by    user
		frame []byte
		first wire.Confirmation
	}
	var history []sent
	for round, resize := range []wire.Command{wire.CommandCreatePartitions, wire.CommandCreatePartitions, wire.CommandDeletePartitions} {
		for i := range 2 {
			key := strconv.Itoa(round*10 + i)
			balanced, byKey := sending(0, key), sending(0, key)
			balanced.Partitioning, byKey.Partitioning = wire.Partitioning{Kind: wire.PartitionBalanced}, wire.Partitioning{Kind: wire.PartitionByKey, Key: []byte(key)}
			for _, one := range []sent{
				{by: u, frame: u.Frame(wire.CommandSend, balanced)},
				{by: u, frame: u.Frame(wire.CommandSend, byKey)},
				{by: u, frame: u.Frame(wire.CommandKeyedSend, &wire.KeyedSend{Key: key, Send: *balanced})},
				{by: old, frame: old.Frame(wire.CommandSend, byKey)},
			} {
				one.first = u.confirmation(one.by.Exchange(one.frame))
				history = append(history, one)
			}
		}
		u.Do(resize, &wire.Resize{TopicRef: theTopic, Count: 1}, nil)
		for _, one := range history {
			if one.first.Partition < u.topic().PartitionCount {
				equal(t, "the repeat", u.confirmation(one.by.Exchange(one.frame)), one.first)
			}
		}
	}
}
