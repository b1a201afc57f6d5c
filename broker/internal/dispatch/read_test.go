package dispatch_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestEveryStrategy(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
			u := root(t, b, dialect).withTopic(1)
			u.send(0, "a", "b")
			pass(time.Second)
			between := uint64(time.Now().UnixMicro())
			u.send(0, "c", "d", "e")
			for _, test := range []struct {
				from  wire.Strategy
				count uint32
				want  string
			}{
				{fromFirst, 3, "a b c"}, {fromFirst, 0, ""}, {fromNext, 1, "a"},
				{wire.Strategy{Kind: wire.FromOffset, Value: 1}, 3, "b c d"},
				{wire.Strategy{Kind: wire.FromOffset, Value: 1<<64 - 1}, 3, ""},
				{wire.Strategy{Kind: wire.FromTime, Value: between}, 9, "c d e"},
				{wire.Strategy{Kind: wire.FromTime, Value: between + 1e6}, 9, ""},
				{wire.Strategy{Kind: wire.FromLast}, 2, "d e"},
				{wire.Strategy{Kind: wire.FromLast}, 1<<32 - 1, "a b c d e"},
			} {
				equal(t, "polled", u.poll(polling(asSingle, 0, test.from, test.count)), words(test.want))
			}
		})
	})
}

func TestStoredOffsets(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		u := root(t, brokertest.Start(t), dialect).withTopic(1)
		u.Expect(wire.StatusInvalidOffset, wire.CommandStoreOffset, storing(asSingle, 0, 0))
		u.send(0, words("a b c d")...)
		equal(t, "first", u.poll(committing(polling(asSingle, 0, fromNext, 3))), words("a b c"))
		u.poll(committing(polling(asSingle, 0, fromFirst, 1)))
		equal(t, "after an auto-commit of less", u.stored(asSingle, 0), 2)
		u.Do(wire.CommandStoreOffset, storing(asSingle, 0, 0), nil)
		equal(t, "after storing less", u.poll(polling(asSingle, 0, fromNext, 1)), words("b"))
		u.Expect(wire.StatusInvalidOffset, wire.CommandStoreOffset, storing(asSingle, 0, 4))

		forget := &wire.DeleteOffset{OffsetRef: placeOf(asSingle, 0)}
		u.Do(wire.CommandDeleteOffset, forget, nil)
		equal(t, "after deleting", u.stored(asSingle, 0), -1)
		u.Expect(wire.StatusOffsetNotFound, wire.CommandDeleteOffset, forget)
	})
}

func TestLargeRepliesArriveWhole(t *testing.T) {
	overEachTransport(t, func(t *testing.T, _ *brokertest.Broker, dial peer.Dialer) {
		u := user{peer.Dial(t, dial, wire.V011).Login(brokertest.Username, brokertest.Password)}
		u.withTopic(1, "segment_size=1MiB", "durability=replicated")
		var sent, got []string
		for i := range 40 {
			batch := []string{strconv.Itoa(i), strings.Repeat(strconv.Itoa(i%10), 1+i*i*500)}
			u.send(0, batch...)
			sent = append(sent, batch...)
		}
		polls := 0
		for ; len(got) < len(sent); polls++ {
			got = append(got, u.poll(committing(polling(asSingle, 0, fromNext, 79)))...)
		}
		equal(t, "the same messages", slices.Equal(got, sent), true)
		equal(t, "polls for 10 MB", polls, 2)
	})
}

func TestPipelinedSendsKeepTheirOrder(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		u := root(t, brokertest.Start(t), dialect).withTopic(2)
		var frames []byte
		first := u.Request + 1
		for i := range 600 {
			frames = append(frames, u.Frame(wire.CommandSend, sending(uint32(i%2), strconv.Itoa(i)))...)
		}
		u.Post(frames)
		for i := range uint64(600) {
			reply := u.Next()
			equal(t, "the offset", u.confirmation(reply).BaseOffset, (reply.Request-first)/2)
			if dialect == wire.V011 {
				equal(t, "the order of replies", reply.Request, first+i)
			}
		}
	})
}

func TestALongPollDelaysNothingAndWakesOnASend(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1)
		poll := waiting(polling(asSingle, 0, fromFirst, 10), 10*time.Second)
		poll.MinCount = 2
		u.Post(u.Frame(wire.CommandLongPoll, poll))
		u.send(0, "a")
		pass(time.Second, u)
		equal(t, "replies below min_count", u.Unread(), 0)
		began := time.Now()
		root(t, b, wire.V011).send(0, "b")
		equal(t, "polled", u.polled(u.Next()), words("a b"))
		equal(t, "the wait after the send", time.Since(began), 0)

		poll.MinCount = 3
		equal(t, "when the wait is over", u.polled(u.Call(wire.CommandLongPoll, poll)), words("a b"))
		equal(t, "the wait", time.Since(began), 10*time.Second)
	})
}

func TestAWaitingReadEndsWithItsReason(t *testing.T) {
	for name, test := range map[string]struct {
		end  func(admin, reader user)
		want wire.Status
	}{
		"purge":  {func(admin, _ user) { admin.Do(wire.CommandPurgeTopic, &theTopic, nil) }, wire.StatusWrongIncarnation},
		"delete": {func(admin, _ user) { admin.Do(wire.CommandDeleteTopic, &theTopic, nil) }, wire.StatusTopicNotFound},
		"cancel": {func(_, reader user) {
			reader.Request--
			reader.Post(reader.Frame(wire.CommandCancel, nil))
		}, wire.StatusNotAccepted},
		"revocation": {func(admin, _ user) {
			admin.Do(wire.CommandUpdatePermissions, &wire.UpdatePermissions{UserRef: wire.UserRef{User: named("reader")}}, nil)
			admin.send(0, "secret")
		}, wire.StatusUnauthorized},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
				admin := root(t, b, wire.V012).withTopic(1)
				admin.Do(wire.CommandCreateUser, &wire.CreateUser{Name: "reader", Password: "secret", Status: wire.UserActive, Permissions: &wire.Permissions{Global: wire.ReadTopics}}, nil)
				reader := user{peer.Dial(t, b.Dial, wire.V012).Login("reader", "secret")}.routed()
				reader.Post(reader.Frame(wire.CommandLongPoll, waiting(committing(polling(asSingle, 0, fromNext, 1)), 20*time.Second)))
				pass(time.Second)
				began := time.Now()
				test.end(admin, reader)
				equal(t, "the reply", reader.Next().Status, test.want)
				equal(t, "the wait", time.Since(began), 0)
				pass(time.Second)
				equal(t, "further replies", reader.Unread(), 0)
			})
		})
	}
}

func TestWaitingReadsAreBounded(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(1)
		poll := waiting(polling(asSingle, 0, fromFirst, 1), 10*time.Second)
		for range 128 {
			u.Post(u.Frame(wire.CommandLongPoll, poll))
		}
		u.Expect(wire.StatusTooManyLongPolls, wire.CommandLongPoll, poll)
		equal(t, "limits hit", limitsHit(b, "long_polls"), 1)
		root(t, b, wire.V011).send(0, "a")
		for range 128 {
			equal(t, "polled", u.polled(u.Next()), words("a"))
		}
	})
}

func (u user) fetching(count, maxBytes uint32, partitions ...uint32) *wire.Fetch {
	fetch := &wire.Fetch{Consumer: asSingle, TopicRef: theTopic, MinCount: 1, Count: count, MaxBytes: maxBytes, WaitMicros: 5e6, TimeoutMicros: 6e6}
	for _, partition := range partitions {
		fetch.Targets = append(fetch.Targets, wire.FetchTarget{Partition: partition, Strategy: fromNext, MaxBytes: maxBytes, Incarnation: u.Fence.Incarnation})
	}
	return fetch
}

// sections returns "partition:status:payloads" for each section of a fetch.
func (u user) sections(reply peer.Reply) (sections []string) {
	u.T.Helper()
	var fetched wire.Fetched
	u.Decode(reply, &fetched)
	for _, s := range fetched.Sections {
		payloads := strings.Join(u.Payloads(fetched.Batches[:s.Length]), "")
		fetched.Batches = fetched.Batches[s.Length:]
		sections = append(sections, strconv.Itoa(int(s.Partition))+":"+strconv.Itoa(int(s.Status))+":"+payloads)
	}
	return sections
}

func TestAFetchSharesItsLimitsAmongPartitions(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		u := root(t, b, wire.V012).withTopic(4)
		u.send(0, words("a b c d e")...)
		u.send(1, "f")
		u.send(2, words("g h i j k")...)
		fetch := func(f *wire.Fetch) []string { return u.sections(u.Call(wire.CommandFetch, f)) }
		equal(t, "by count", fetch(u.fetching(6, 1<<20, 0, 1, 2, 3)), words("0:0:ab 1:0:f 2:0:ghi 3:0:"))
		equal(t, "by bytes", fetch(u.fetching(100, 2*(256+2*49), 0, 2)), words("0:0:ab 2:0:gh"))
		equal(t, "with a missing partition", fetch(u.fetching(1, 1<<20, 9, 1)), words("9:3007: 1:0:f"))

		committed := u.fetching(100, 1<<20, 0, 1)
		committed.AutoCommit = true
		fetch(committed)
		u.Post(u.Frame(wire.CommandFetch, committed))
		pass(time.Second)
		root(t, b, wire.V011).send(1, "l")
		equal(t, "after a wait", u.sections(u.Next()), words("0:0: 1:0:l"))

		large := strings.Repeat("x", 2000)
		u.send(3, large)
		equal(t, "an oversized message", fetch(u.fetching(100, 1000, 3)), words("3:80:"))
		alone := waiting(polling(asSingle, 3, fromNext, 100), 0)
		alone.MaxBytes = 1000
		equal(t, "which a long poll sends alone", u.polled(u.Call(wire.CommandLongPoll, alone)), []string{large})
	})
}
