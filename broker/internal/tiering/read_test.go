package tiering_test

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestColdReadsByOffsetAndTime(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.create()
		var times []time.Time
		for range 3*perSegment/perBatch + 1 {
			times = append(times, time.Now())
			f.send(0, perBatch)
			time.Sleep(10 * time.Millisecond)
		}
		f.settle()
		f.wantCounts(1, 3)
		for _, dialect := range []wire.Dialect{wire.V011, wire.V012} {
			f.restart()
			f.connect(dialect)
			for _, batch := range []int{13, 0, 7, 8, 23, 24} {
				f.expect(wire.Strategy{Kind: wire.FromTime, Value: uint64(times[batch].UnixMicro())}, batch*perBatch, 2)
			}
			f.expect(wire.Strategy{Kind: wire.FromLast}, f.sent[0]-50, 50)
			f.expectFrom(0)
		}

		f.restart()
		c, ctx := f.broker.Client(), f.t.Context()
		if _, err := c.CreateGroup(ctx, "s", "t", "g"); err != nil {
			t.Fatal(err)
		}
		reset := client.GroupReset{To: wire.ResetToTime, Time: times[9], Partitions: []uint32{0}}
		if lag, err := c.ResetGroup(ctx, "s", "t", "g", reset); err != nil || lag.Partitions[0].Next != 9*perBatch {
			t.Fatalf("the reset gave %+v, %v", lag, err)
		}
		if lag, err := c.GroupLag(ctx, "s", "t", "g"); err != nil || lag.Partitions[0].Lag != uint64(f.sent[0]-9*perBatch) {
			t.Errorf("the lag is %+v, %v", lag, err)
		}
	})
}

func TestAConsumerReadsColdPartitionsThroughASmallCache(t *testing.T) {
	const cache = 4 << 20
	onFakeClock(t, config.Tiering{CacheSize: cache, ColdReads: 2}, func(f *fixture) {
		f.fill(6)
		f.send(1, 6*perSegment+1)
		f.settle()
		f.wantCounts(2, 12)
		consumer, err := f.broker.Client().NewConsumer(f.t.Context(), client.ConsumerConfig{Stream: "s", Topic: "t", MaxMessages: 10})
		var next [2]int
		for err == nil && next != f.sent {
			var messages []client.Message
			messages, err = consumer.Poll(f.t.Context())
			for _, m := range messages {
				if string(m.Payload) != payloadAt(next[m.Partition]) {
					t.Fatalf("partition %d gave offset %d in place of %d", m.Partition, m.Offset, next[m.Partition])
				}
				next[m.Partition]++
			}
			if held := f.metric("cache_bytes"); held > cache {
				t.Fatalf("the cache holds %v bytes", held)
			}
		}
		if fetched := f.metric("downloaded_bytes_total"); err != nil || fetched > 18<<20 {
			t.Errorf("12 MiB took %v bytes of downloads, and ended with %v", fetched, err)
		}
	})
}

func TestReadAheadHidesTheStoresLatency(t *testing.T) {
	const segments, latency = 24, 100 * time.Millisecond
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.fill(segments)
		f.settle()
		f.store.setFault(func(context.Context, string, string) error {
			time.Sleep(latency)
			return nil
		})
		began := time.Now()
		f.expectFrom(0)
		// Each segment has a table and two chunks. This is the fake clock's time.
		if took, gets := time.Since(began), int(f.metric("downloads_total")); gets != 3*segments || took > segments*latency/2 {
			t.Errorf("%d gets took %v", gets, took)
		}
	})
}

func TestColdReadsBoundsTheDownloadsAtOnce(t *testing.T) {
	for _, bound := range []int{1, 2} {
		onFakeClock(t, config.Tiering{ColdReads: bound}, func(f *fixture) {
			const segments = 3
			f.fill(segments)
			f.settle()
			f.store.setFault(stalling("get"))
			before := f.store.count("get")
			for segment := range segments {
				f.Post(f.Frame(wire.CommandPoll, polling(0, at(segment*perSegment), 1)))
			}
			synctest.Wait()
			if begun := f.store.count("get") - before; begun != bound {
				t.Errorf("%d downloads began, want %d", begun, bound)
			}
		})
	}
}

func TestABadObjectGivesAnErrorAndNeverAGap(t *testing.T) {
	flipped := func(content []byte, pos int) []byte {
		content = bytes.Clone(content)
		content[pos] ^= 1
		return content
	}
	spoilers := map[string]func(content, another []byte) []byte{
		"a payload altered":   func(content, _ []byte) []byte { return flipped(content, 1000) },
		"an envelope altered": func(content, _ []byte) []byte { return flipped(content, 50) },
		"its table altered":   func(content, _ []byte) []byte { return flipped(content, len(content)-200) },
		"truncated":           func(content, _ []byte) []byte { return content[:len(content)/2] },
		"swapped":             func(_, another []byte) []byte { return another },
		"missing":             func(_, _ []byte) []byte { return nil },
	}
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.fill(3)
		f.settle()
		keys := f.store.keys()
		sound := f.store.object(keys[1])
		for name, spoil := range spoilers {
			f.t.Log(name)
			f.restart()
			f.store.set(keys[1], spoil(sound, f.store.object(keys[2])))
			var polled wire.Polled
			if f.Do(wire.CommandPoll, polling(0, at(20), 60), &polled); f.check(polled.Batches, 20) != perSegment-20 {
				t.Errorf("with an object %s, a read gave %d messages", name, polled.Count)
			}
			f.Expect(wire.StatusCannotRead, wire.CommandPoll, polling(0, at(perSegment), 60))
			f.expect(at(2*perSegment), 2*perSegment, perSegment)
			if f.metric("cold_read_failures_total") != 2 {
				t.Errorf("with an object %s, %v failures were counted", name, f.metric("cold_read_failures_total"))
			}
			synctest.Wait()
			f.store.set(keys[1], sound)
			f.expectFrom(0)
		}
	})
}

func TestAColdReadIsRetriableWhileTheStoreIsDown(t *testing.T) {
	for name, fault := range map[string]fault{"failing": failing(), "stalling": stalling("get")} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, config.Tiering{}, func(f *fixture) {
				f.fill(1)
				f.settle()
				f.store.setFault(fault)
				f.Expect(wire.StatusNotAccepted, wire.CommandPoll, polling(0, at(0), 1))
				synctest.Wait()
				f.wantProblem("cannot read from the store")
				f.store.setFault(nil)
				f.expectFrom(0)
				f.wantProblem("")
			})
		})
	}
}

func TestACopyStandsInForADamagedFile(t *testing.T) {
	onFakeClock(t, config.Tiering{LocalRetention: time.Hour}, func(f *fixture) {
		f.fill(2)
		f.settle()
		paths, _ := f.files()
		if err := os.Truncate(paths[1], 500<<10); err != nil {
			t.Fatal(err)
		}
		f.restart()
		f.expect(at(2*perSegment-8), 2*perSegment-8, 8+perBatch)
	})
}

func TestStalledColdReadsDelayNothingOnTheirConnection(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.fill(1)
		f.settle()
		f.store.setFault(stalling("get"))
		const cold, refused = 128, 500 // together, more than a connection may have in flight
		began := time.Now()
		for range cold {
			f.Post(f.Frame(wire.CommandPoll, polling(0, at(0), 1)))
		}
		synctest.Wait()
		for range refused {
			f.Expect(wire.StatusNotAccepted, wire.CommandPoll, polling(0, at(0), 1))
		}
		f.send(0, 1)
		if f.expect(at(perSegment), perSegment, perBatch+1); time.Since(began) != 0 {
			t.Errorf("the tail waited %v", time.Since(began))
		}
		for range cold {
			if reply := f.Next(); reply.Outcome != wire.StatusNotAccepted {
				t.Fatalf("a cold read ended with %v", reply.Outcome)
			}
		}
	})
}

func TestAColdPartitionDoesNotDelayTheOthersOfItsFetch(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.fill(1)
		f.send(1, 1)
		f.settle()
		f.store.setFault(stalling("get"))
		consumer, err := f.broker.Client().NewConsumer(f.t.Context(), client.ConsumerConfig{Stream: "s", Topic: "t"})
		if err != nil {
			t.Fatal(err)
		}
		expect := func(offset uint64, after time.Duration) {
			began := time.Now()
			messages, err := consumer.Poll(f.t.Context())
			if took := time.Since(began); err != nil || len(messages) != 1 || messages[0].Offset != offset || took != after {
				t.Fatalf("after %v a poll gave %d messages and %v", took, len(messages), err)
			}
		}
		expect(0, 0)
		sent := make(chan struct{})
		time.AfterFunc(time.Second, func() {
			defer close(sent)
			f.send(1, 1)
		})
		expect(1, time.Second)
		<-sent
	})
}

func TestAReadThatRetentionOvertakesIsRetriable(t *testing.T) {
	onFakeClock(t, config.Tiering{}, func(f *fixture) {
		f.fill(2)
		f.settle()
		f.store.setFault(func(_ context.Context, op, key string) error {
			if op == "get" && strings.Contains(key, "/00000000000000000000-") {
				time.Sleep(5 * time.Second)
			}
			return nil
		})
		f.Post(f.Frame(wire.CommandPoll, polling(0, at(0), 1)))
		synctest.Wait()
		f.Do(wire.CommandDeleteSegments, &wire.DeleteSegments{PartitionRef: wire.PartitionRef{TopicRef: theTopic}, Count: 1}, nil)
		if reply := f.Next(); reply.Outcome != wire.StatusNotAccepted {
			t.Errorf("the read ended with %v", reply.Outcome)
		}
		f.expectFrom(perSegment)
	})
}
