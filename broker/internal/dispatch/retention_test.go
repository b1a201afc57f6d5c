package dispatch_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// fill sends 256 KiB messages, of which four seal a segment of 1 MiB.
func (u user) fill(messages int) {
	u.T.Helper()
	for range messages {
		u.send(0, strings.Repeat("x", 256<<10))
	}
}

func bytesOnDisk(t *testing.T, b *brokertest.Broker) (total int64) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(b.Status().DataDir), "partitions", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil && !info.IsDir() {
				total += info.Size()
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return total
}

func TestSegmentsExpireOnTimeAcrossARestart(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1, "segment_size=1MiB", "message_expiry=10s")
		u.fill(8)
		pass(5 * time.Second)
		b.Restart()
		equal(t, "the bind", u.Rebind(), wire.StatusOK)
		u.fill(6)
		pass(4 * time.Second)
		equal(t, "messages before any expires", u.topic().Messages, 14)
		pass(3 * time.Second)
		equal(t, "messages once the first have", u.topic().Messages, 6)
		pass(5 * time.Second)
		equal(t, "messages once the idle active segment has", u.topic().Messages, 0)
		if left := bytesOnDisk(t, b); left > 10_000 {
			t.Errorf("%d bytes are left on the disk", left)
		}

		b.Restart()
		equal(t, "the bind", u.Rebind(), wire.StatusOK)
		equal(t, "the current offset", u.topic().Partitions[0].CurrentOffset, 13)
		equal(t, "the next offset", u.send(0, "new"), 14)
		equal(t, "messages", u.all(0), words("new"))
	})
}

func TestATrickleAndItsCommitsKeepNothingPastTwiceTheExpiry(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1, "message_expiry=5s")
		for second := range uint64(30) {
			u.Do(wire.CommandStoreOffset, storing(asSingle, 0, u.send(0, "x")), nil)
			pass(time.Second)
			if kept := u.topic().Messages; kept < min(second+1, 4) || kept > 11 {
				t.Fatalf("%d messages are kept after %d s", kept, second+1)
			}
		}
	})
}

func TestAStoredOffsetNeverDefeatsTheSizeLimit(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1, "segment_size=1MiB", "max_topic_size=3MiB")
		u.fill(2)
		u.Do(wire.CommandStoreOffset, storing(asSingle, 0, 0), nil)
		for range 6 {
			u.fill(5)
			pass(time.Second)
		}
		topic := u.topic()
		if onDisk := bytesOnDisk(t, b); topic.Bytes > 3<<20 || topic.Bytes < 2<<20 || onDisk > 3<<20 {
			t.Errorf("the topic has %d bytes, and %d on the disk", topic.Bytes, onDisk)
		}
		lost := b.Status().Metrics[`galgo_overtaken_messages_total{consumer="c",stream="s",topic="t"}`]
		equal(t, "messages that the consumer lost", lost, float64(32-topic.Messages-1))
		equal(t, "what it reads next", len(u.poll(polling(asSingle, 0, fromNext, 99))), int(topic.Messages))
	})
}

func TestABurstLeavesAPartitionMostOfItsShare(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(2, "segment_size=8MiB", "max_topic_size=8MiB", "durability=replicated")
		u.fill(24)
		for range 2 {
			pass(2 * time.Second)
			if kept := u.topic().Bytes; kept > 4<<20 || kept < 2<<20 {
				t.Errorf("it keeps %d bytes of its 4 MiB", kept)
			}
			u.send(0, "x")
		}
	})
}

func TestAnUpdatedLimitAppliesToWhatIsStored(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1)
		u.send(0, "old")
		pass(5 * time.Second)
		u.Do(wire.CommandUpdate, &wire.Update{Scope: wire.ScopeTopic, Stream: theStream, Topic: theTopic.Topic, Set: textOptions("message_expiry=1s")}, nil)
		pass(time.Second)
		equal(t, "messages", u.all(0), nil)
	})
}

func TestDeleteSegmentsTakesTheOldestSealedOnesOnce(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		u := root(t, brokertest.Start(t), dialect).withTopic(1, "segment_size=1MiB", "durability=replicated")
		u.fill(13)
		deleting := func(count uint32) *wire.DeleteSegments {
			return &wire.DeleteSegments{PartitionRef: wire.PartitionRef{TopicRef: theTopic}, Count: count}
		}
		frame := u.Frame(wire.CommandDeleteSegments, deleting(1))
		for range 2 {
			equal(t, "deleting one", u.Exchange(frame).Outcome, wire.StatusOK)
			equal(t, "messages", u.topic().Messages, 9)
		}
		u.Do(wire.CommandDeleteSegments, deleting(0), nil)
		equal(t, "segments", u.topic().Partitions[0].Segments, 3)
		u.Do(wire.CommandDeleteSegments, deleting(99), nil)
		equal(t, "messages of the active segment", u.topic().Messages, 1)
	})
}
