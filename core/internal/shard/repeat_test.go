package shard_test

import (
	"runtime"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func matching(identity core.Identity) core.Identity {
	identity.MatchContent = true
	return identity
}

// forEachIdentityAndInterruption runs a test with each way to recognise a repeat.
func forEachIdentityAndInterruption(t *testing.T, test func(t *testing.T, identity core.Identity, interrupt func(*node))) {
	identities := map[string]core.Identity{
		"receipt":         rig.Receipt(1, 1),
		"matched receipt": matching(rig.Receipt(1, 1)),
		"producer":        producer(1, 0),
		"idempotency key": {HasKey: true, Client: wire.ClientID{1}, Digest: 7},
	}
	for identityName, identity := range identities {
		for name, interrupt := range interruptions {
			t.Run(identityName+", "+name, func(t *testing.T) { test(t, identity, interrupt) })
		}
	}
}

func TestAResendGetsTheFirstOffset(t *testing.T) {
	forEachIdentityAndInterruption(t, func(t *testing.T, identity core.Identity, interrupt func(*node)) {
		n, key := withTopic(t)
		n.send(key, "before")
		n.wantWritten(n.sendAs(identity, key, "a", "b"), 1)
		n.send(key, "after")
		interrupt(n)
		n.wantRepeat(n.sendAs(identity, key, "a", "b"), 1)
		n.wantMessages(key, "before", "a", "b", "after")
		if duplicates := n.Kernel.Counters().Duplicates; duplicates != 1 {
			t.Errorf("%d duplicates counted", duplicates)
		}
	})
}

func TestAResendIsRecognisedAfterItsSegmentIsDeleted(t *testing.T) {
	forEachIdentityAndInterruption(t, func(t *testing.T, identity core.Identity, interrupt func(*node)) {
		n := newNode(t, rig.Options{SegmentSize: 1})
		key := n.create(1)
		n.sendAs(identity, key, "trimmed")
		n.send(key, "kept")
		n.must(n.Trim(key, 1))
		if _, err := n.disk.Open(n.PartitionDir(key) + "/00000000000000000001.log"); err == nil {
			t.Fatal("the segment is still there")
		}
		interrupt(n)
		n.wantRepeat(n.sendAs(identity, key, "trimmed"), 0)
		n.wantMessages(key, "kept")
	})
}

func TestAResendAfterAPurgeIsANewWrite(t *testing.T) {
	forEachIdentityAndInterruption(t, func(t *testing.T, identity core.Identity, interrupt func(*node)) {
		n, old := withTopic(t)
		n.send(old, "before")
		n.wantWritten(n.sendAs(identity, old, "a"), 1)
		current := n.purge()
		interrupt(n)
		n.want(wire.StatusWrongIncarnation, &n.sendAs(identity, old, "a").Call)
		n.wantWritten(n.sendAs(identity, current, "a"), 0)
		n.wantMessages(current, "a")
	})
}

func TestAPurgeForgetsAProducersSequence(t *testing.T) {
	n, key := withTopic(t)
	n.sendAs(producer(1, 0), key, "a")
	n.want(wire.StatusProducerUnknown, &n.sendAs(producer(1, 1), n.purge(), "b").Call)
}

func TestARepeatOfAWriteInFlightWaitsForIt(t *testing.T) {
	n, key := withTopic(t)
	n.Executor.Hold(executor.Sync)
	first, repeat := n.sendAs(rig.Receipt(1, 1), key, "a"), n.sendAs(rig.Receipt(1, 1), key, "a")
	n.want(unanswered, &first.Call, &repeat.Call)
	n.release(executor.Sync)
	n.wantWritten(first, 0)
	n.wantRepeat(repeat, 0)
}

func TestAReusedNumberWithOtherContentIsANewWrite(t *testing.T) {
	n, key := withTopic(t)
	identity := matching(rig.Receipt(1, 1))
	n.wantWritten(n.sendAs(identity, key, "a"), 0)
	n.wantWritten(n.sendAs(identity, key, "b"), 1)
	n.wantRepeat(n.sendAs(identity, key, "b"), 1)
}

func TestALateRepeatOfAnOffsetWriteDoesNotUndoALaterOne(t *testing.T) {
	consumer := core.Consumer{Name: "billing"}
	for name, interrupt := range interruptions {
		t.Run(name, func(t *testing.T) {
			n, key := withTopic(t)
			n.send(key, "a", "b", "c")
			store := func(request, offset uint64) *core.Call {
				return n.store(key, consumer, offset, func(s *core.StoreOffset) { s.Identity = rig.Receipt(1, request) })
			}
			n.want(wire.StatusOK, store(1, 0), store(2, 2))
			interrupt(n)
			n.want(wire.StatusOK, store(1, 0))
			n.wantStored(key, consumer, at(2))
		})
	}
}

func TestASendOlderThanTheWindowNeverGetsABareSuccess(t *testing.T) {
	n, key := withTopic(t)
	for request := uint64(2); request < 100; request++ {
		if request != 98 {
			n.sendAs(rig.Receipt(1, request), key, "prompt")
		}
	}
	n.want(wire.StatusRequestTooOld, &n.sendAs(rig.Receipt(1, 1), key, "delayed").Call, &n.sendAs(rig.Receipt(1, 2), key, "prompt").Call)
	n.wantWritten(n.sendAs(rig.Receipt(1, 98), key, "a little late"), 97)

	for sequence := range uint32(6) {
		n.sendAs(producer(1, sequence), key, "prompt")
	}
	n.want(wire.StatusSequenceOutOfOrder, &n.sendAs(producer(1, 0), key, "prompt").Call)
	n.wantRepeat(n.sendAs(producer(1, 1), key, "prompt"), 99)
}

func TestANewSessionIsNotTakenForAnOldOne(t *testing.T) {
	n, key := withTopic(t)
	identity := rig.Receipt(1, 1)
	n.sendAs(identity, key, "a")
	n.restart()
	identity.Session++
	n.wantWritten(n.sendAs(identity, key, "a"), 1)
}

func TestProducersThatSendOnceLeaveMemoryFlatAndBusyOnesProtected(t *testing.T) {
	const round, busy = dedup.MaxEntries / 2, 1 << 40
	n := newNode(t, rig.Options{SegmentSize: 256 << 10})
	key := n.create(1)
	var settled uint64
	rounds := uint32(passingProducers/round + 1)
	for i := range rounds {
		for id := range uint64(round) {
			send := &core.Append{Write: core.Write{Call: core.Call{Key: key}}}
			send.Batch = rig.ProducerBatch(wire.Producer{ID: uint64(i)*round + id}, "once")
			n.Submit(send, &send.Call)
			n.want(wire.StatusOK, &send.Call)
		}
		offset := uint64(i)*(round+1) + round
		if i > 0 {
			n.wantRepeat(n.sendAs(producer(busy, i-1), key, "busy"), offset-round-1)
		}
		n.wantWritten(n.sendAs(producer(busy, i), key, "busy"), offset)
		n.must(n.Trim(key, offset)) // the disk is in memory too
		if i == 4 {
			settled = liveHeap()
		}
	}
	// Each producer that stayed would add about 200 bytes.
	if now := liveHeap(); now > settled+3<<20 {
		t.Errorf("the heap grew from %d to %d bytes", settled, now)
	}
	if got, want := n.Kernel.Counters().Evictions, uint64(rounds)*round+1-dedup.MaxEntries; got != want {
		t.Errorf("%d evictions counted, want %d", got, want)
	}
	n.want(wire.StatusProducerUnknown, &n.sendAs(producer(0, 1), key, "twice").Call)
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
