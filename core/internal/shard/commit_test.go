package shard_test

import (
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (n *node) sendUnsynced(key core.Key, payload string) *core.Append {
	send := rig.Append(key, payload)
	send.Sync = false
	n.begin(send, &send.Call)
	return send
}

func TestAnAcknowledgedSendIsVisibleToTheVeryNextPoll(t *testing.T) {
	n, key := withUnbuiltTopic(t)
	var plans []*core.Plan
	for _, sync := range []bool{false, true, true, false} {
		send, plan := rig.Append(key, "a"), &core.Plan{Call: core.Call{Key: key}}
		send.Sync, send.Done = sync, func() { n.Submit(plan, &plan.Call) }
		plans = append(plans, plan)
		n.Kernel.Submit(send)
	}
	n.release(executor.Build)
	for offset, plan := range plans {
		messages, err := rig.Read(plan, core.Query{Offset: uint64(offset), Count: 1, MaxBytes: 1 << 10})
		if len(messages) != 1 {
			t.Errorf("the poll after the send at offset %d found %v, %v", offset, messages, err)
		}
	}
}

func TestWritesAreUnseenUntilTheirSyncAndShareIt(t *testing.T) {
	n, key := withTopic(t)
	consumer, syncs := core.Consumer{ID: 1}, n.Kernel.Counters().Syncs
	n.Executor.Hold(executor.Sync)
	waiting := []*core.Call{&n.send(key, "a").Call, &n.send(key, "b").Call, n.store(key, consumer, 1, nil), &n.sendUnsynced(key, "c").Call}
	n.want(unanswered, waiting...)
	n.wantMessages(key)
	n.wantStored(key, consumer, core.Stored{})

	n.release(executor.Sync)
	n.want(wire.StatusOK, waiting...)
	if got := n.Kernel.Counters().Syncs - syncs; got != 2 {
		t.Errorf("%d syncs, want one for the first write and one for those that came during it", got)
	}
	n.cutPower()
	n.wantMessages(key, "a", "b", "c")
	n.wantStored(key, consumer, at(1))
}

func TestAnUnsyncedWriteIsSyncedWithinASecond(t *testing.T) {
	n, key := withTopic(t)
	n.wantWritten(n.sendUnsynced(key, "a"), 0)
	n.Pass(time.Second)
	n.cutPower()
	n.wantMessages(key, "a")
}

func TestASyncedForwardOnlyWriteDoesNotRestOnAnUnsyncedOne(t *testing.T) {
	n, key := withTopic(t)
	consumer := core.Consumer{ID: 1}
	n.send(key, "a", "b", "c")
	n.want(wire.StatusOK,
		n.store(key, consumer, 2, func(s *core.StoreOffset) { s.Sync = false }),
		n.store(key, consumer, 1, func(s *core.StoreOffset) { s.ForwardOnly = true }))
	n.cutPower()
	n.wantStored(key, consumer, at(2))
}

func TestAWatchEndsWhenThereIsReasonToPlanAgain(t *testing.T) {
	endings := map[string]func(*node, *core.Watch){
		"a message": func(n *node, w *core.Watch) { n.send(w.Key, "b") },
		"a purge":   func(n *node, _ *core.Watch) { n.purge() },
		"a stop":    func(n *node, _ *core.Watch) { n.must(n.Close()) },
		"an unwatch": func(n *node, w *core.Watch) {
			unwatch := &core.Unwatch{Call: core.Call{Key: w.Key}, Watch: w}
			n.want(wire.StatusOK, n.begin(unwatch, &unwatch.Call))
		},
	}
	for name, end := range endings {
		t.Run(name, func(t *testing.T) {
			n, key := withTopic(t)
			watch := &core.Watch{Call: core.Call{Key: key}, Beyond: 1}
			n.begin(watch, &watch.Call)
			n.send(key, "a")
			n.Pass(idleTime)
			n.want(unanswered, &watch.Call)
			end(n, watch)
			n.want(wire.StatusOK, &watch.Call)
		})
	}
}

func TestABacklogOfUncommittedWritesIsBounded(t *testing.T) {
	n, key := withTopic(t)
	n.Executor.Hold(executor.Sync)
	var admitted []*core.Call
	for range 4096 {
		admitted = append(admitted, &n.send(key, "a").Call)
	}
	n.want(wire.StatusNotAccepted, &n.send(key, "over").Call)
	n.wantRefused("backlog", 1)
	n.release(executor.Sync)
	n.want(wire.StatusOK, admitted...)
	n.wantWritten(n.send(key, "b"), 4096)
}

func TestANearlyFullDiskRefusesOnlySends(t *testing.T) {
	n, key := withTopic(t)
	const reserve = 64 << 20
	n.disk.SetFreeSpace(reserve + 1000)
	n.wantWritten(n.send(key, "fits"), 0)
	n.want(wire.StatusNotAccepted, &n.send(key, strings.Repeat("x", 1000)).Call)
	n.wantRefused("disk_full", 1)

	n.disk.SetFreeSpace(reserve / 2)
	n.restart()
	n.wantMessages(key, "fits")
	n.must(n.Store(key, core.Consumer{ID: 1}, 0))
	n.must(n.Trim(key, 1))
	key = n.purge()
	n.disk.SetFreeSpace(2 * reserve)
	n.wantWritten(n.send(key, strings.Repeat("x", 1000)), 0)
}

func TestStoredOffsetsLeaveRoomToFreeTheDisk(t *testing.T) {
	n, key := withTopic(t)
	n.send(key, "a")
	n.disk.SetFreeSpace(16 << 20)
	n.restart()
	store := &core.StoreOffset{Write: rig.Write(key), To: core.Stored{Exists: true}}
	_ = n.Do(store, &store.Call)
	n.want(wire.StatusNotAccepted, &store.Call)
	n.wantRefused("disk_full", 1)
	n.wantMessages(key, "a")
	n.must(n.Trim(key, 1))
	n.purge()
}

func TestAFailedWriteIsRefusedAndLeavesNoReceipt(t *testing.T) {
	n, key := withTopic(t)
	n.send(key, "a")
	n.disk.SetFault(func(op memfs.Op) error {
		if op.Kind == memfs.Write {
			return syscall.ENOSPC
		}
		return nil
	})
	n.want(wire.StatusNotAccepted, &n.sendAs(rig.Receipt(1, 1), key, "b").Call)
	n.wantRefused("write_failed", 1)
	n.disk.SetFault(nil)
	n.wantWritten(n.sendAs(rig.Receipt(1, 1), key, "b"), 1)
}

// The second half of this record is zeros, which a power cut can supply.
func TestARefusedWriteDoesNotComeBackAfterAPowerCut(t *testing.T) {
	n, key := withTopic(t)
	group := core.Consumer{Group: true}
	n.send(key, "a")
	n.must(n.Store(key, group, 0))
	n.disk.SetFault(func(op memfs.Op) error {
		if op.Kind == memfs.Write {
			return syscall.EIO
		}
		return nil
	})
	forgetGroup := &core.Claim{Write: rig.Write(key)}
	n.want(wire.StatusNotAccepted, n.begin(forgetGroup, &forgetGroup.Call))
	n.disk.SetFault(nil)
	n.sendUnsynced(key, "b")
	disk := n.disk
	for seed := range uint64(200) {
		n.open(disk.PowerCut(rand.New(rand.NewPCG(seed, 0))), n.Options)
		n.wantStored(key, group, at(0))
	}
}

func TestTheCatalogCommitsWhilePartitionsAwaitTheirSyncs(t *testing.T) {
	n, key := withTopic(t)
	n.Executor.Hold(executor.Sync)
	waiting := n.send(key, "a")
	n.create(key.Topic + 1)
	n.want(unanswered, &waiting.Call)
}
