package shard_test

import (
	"strconv"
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

func TestARequestForABuiltPartitionRunsOnItsCaller(t *testing.T) {
	n, key := withTopic(t)
	send := rig.Append(key, "a")
	send.Sync = false
	if answered := n.Submit(send, &send.Call); !answered() {
		t.Fatal("the send waits for background work")
	}
	n.wantWritten(send, 0)
	if c := n.Kernel.Counters(); c.Parked != 0 || c.Fallbacks != 0 {
		t.Errorf("%d parked, %d fallbacks", c.Parked, c.Fallbacks)
	}
}

func TestASendStraightAfterACreateSucceedsOnAnyShard(t *testing.T) {
	const partitions = 5
	n := newNode(t, rig.Options{Shards: partitions})
	var sends []*core.Append
	create := rig.Change{Verb: rig.Create, Topic: 1, Partitions: partitions}.Command()
	create.Done = func() { // before the reconciler has heard of it
		for partition := range uint32(partitions) {
			send := rig.Append(n.Key(1, partition), "early")
			send.Status, sends = unanswered, append(sends, send)
			n.Submit(send, &send.Call)
		}
	}
	n.Kernel.Submit(create)
	n.Executor.Settle()
	for _, send := range sends {
		n.wantWritten(send, 0)
		n.wantMessages(send.Key, "early")
	}
	if c := n.Kernel.Counters(); c.Parked != partitions || c.Fallbacks != partitions {
		t.Errorf("%d parked and %d fallbacks, want %d of each", c.Parked, c.Fallbacks, partitions)
	}
}

func TestParkedSendsRunInArrivalOrderAheadOfLaterOnes(t *testing.T) {
	n, key := withUnbuiltTopic(t)
	first := rig.Append(key, "0")
	first.Sync = false
	first.Done = func() { // while the rest are still being released
		late := rig.Append(key, "late")
		n.Submit(late, &late.Call)
	}
	n.Kernel.Submit(first)
	want := []string{"0"}
	for i := range 40 {
		want = append(want, strconv.Itoa(i+1))
		n.want(unanswered, &n.sendAs(rig.Receipt(byte(i%4), uint64(i+1)), key, want[i+1]).Call)
	}
	n.release(executor.Build)
	n.wantMessages(key, append(want, "late")...)
}

func TestABuildReleasesOnlyItsOwnRequests(t *testing.T) {
	n := newNode(t, rig.Options{Shards: 1})
	n.Executor.Hold(executor.Build)
	one, two := n.create(1), n.create(2)
	second, first := n.send(two, "two"), n.send(one, "one")
	n.Executor.Release(executor.Build)
	n.Executor.Step()
	n.Executor.Hold(executor.Build)
	n.Executor.Settle()
	n.wantWritten(first, 0)
	n.want(unanswered, &second.Call)
	n.release(executor.Build)
	n.wantWritten(second, 0)
}

func TestAFullParkRefusesAtOnce(t *testing.T) {
	const mebibyte = 1 << 20
	overhead := len(rig.Batch("x").Bytes()) - 1
	for name, bound := range map[string]struct{ requests, size int }{"requests": {1024, 1}, "bytes": {64, mebibyte - overhead}} {
		t.Run(name, func(t *testing.T) {
			n, key := withUnbuiltTopic(t)
			// All but the first are repeats, which spares the disk.
			send := func() *core.Append { return n.sendAs(rig.Receipt(1, 1), key, strings.Repeat("x", bound.size)) }
			var parked []*core.Call
			for range bound.requests {
				parked = append(parked, &send().Call)
			}
			n.want(unanswered, parked...)
			n.want(wire.StatusNotAccepted, &n.send(key, "over").Call)
			n.wantRefused("park_full", 1)
			n.release(executor.Build)
			n.want(wire.StatusOK, parked...)

			n.Executor.Hold(executor.Build)
			key = n.purge()
			n.want(unanswered, &send().Call) // the room has come back
		})
	}
}

func TestAParkedRequestExpires(t *testing.T) {
	n, key := withUnbuiltTopic(t)
	old := n.send(key, "old")
	n.Pass(4900 * time.Millisecond)
	young := n.send(key, "young")
	n.want(unanswered, &old.Call)
	n.Pass(600 * time.Millisecond)
	n.want(wire.StatusNotAccepted, &old.Call)
	n.wantRefused("park_expired", 1)
	n.release(executor.Build)
	n.wantWritten(young, 0)
	n.wantMessages(key, "young")
}

func TestAFailedBuildRefusesItsRequestsAtOnce(t *testing.T) {
	n, key := withUnbuiltTopic(t)
	parked := n.send(key, "parked")
	n.disk.SetFault(func(memfs.Op) error { return syscall.EIO })
	n.release(executor.Build)
	n.want(wire.StatusNotAccepted, &parked.Call, &n.send(key, "later").Call)
	n.wantRefused("build_given_up", 2)
	n.disk.SetFault(nil)
	n.Pass(time.Second)
	n.wantWritten(n.send(key, "mended"), 0)
}

func TestStatisticsAndWatchesDoNotPark(t *testing.T) {
	n, key := withUnbuiltTopic(t)
	statistics, watch := &core.Plan{Call: core.Call{Key: key}, Passive: true}, &core.Watch{Call: core.Call{Key: key}}
	n.want(wire.StatusNotAccepted, n.begin(statistics, &statistics.Call), n.begin(watch, &watch.Call))
}

func TestStoppingRefusesTheParkedAndAnswersTheAdmitted(t *testing.T) {
	n, built := withTopic(t)
	n.Executor.Hold(executor.Build)
	unbuilt := n.create(2)
	n.Executor.Hold(executor.Sync)
	admitted, parked := n.send(built, "admitted"), n.send(unbuilt, "parked")
	closed := false
	n.Kernel.Close(func() { closed = true })
	n.want(wire.StatusNotAccepted, &parked.Call, &n.send(built, "late").Call)
	n.wantRefused("stopping", 2)
	n.release(executor.Build)
	if closed {
		t.Fatal("the kernel closed with a write unanswered")
	}
	n.release(executor.Sync)
	n.wantWritten(admitted, 0)
	if !closed || n.Clock.Timers() != 0 {
		t.Fatalf("closed: %t, with %d timers", closed, n.Clock.Timers())
	}
	n.cutPower()
	n.wantMessages(built, "admitted")
}
