package shard_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/clock"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/handlecache"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAHolderHandsOverAfterABoundedTurn(t *testing.T) {
	const queued = 100
	n, key := withTopic(t)
	var order []int
	holder := &core.Plan{Call: core.Call{Key: key, Done: func() {
		for i := range queued {
			n.Kernel.Submit(&core.Plan{Call: core.Call{Key: key, Done: func() { order = append(order, i) }}})
		}
	}}}
	n.Kernel.Submit(holder)
	if len(order) != 16 || n.Executor.Queued(executor.Handover) != 1 {
		t.Fatalf("the caller ran %d jobs for others, and made %d handovers", len(order), n.Executor.Queued(executor.Handover))
	}
	n.Kernel.Submit(&core.Plan{Call: core.Call{Key: key, Done: func() { order = append(order, queued) }}})
	n.Executor.Settle()
	if len(order) != queued+1 || !slices.IsSorted(order) {
		t.Errorf("the jobs ran as %v", order)
	}
}

// threaded is a kernel with its real executor, clock and cache.
type threaded struct {
	*testing.T
	*core.Kernel
	catalog *rig.Catalog
	// answers is counted inside the shard with no lock, for the race detector to judge.
	answers [stressPartitions]int
}

const (
	stressPartitions, stressSenders, stressSends = 4, 8, 300
	steadyTopic, purgedTopic                     = 1, 2
)

func (k *threaded) await(request core.Request, call *core.Call) wire.Status {
	done := make(chan struct{})
	call.Done = func() {
		if call.Key.Topic == steadyTopic {
			k.answers[call.Key.Partition]++
		}
		close(done)
	}
	k.Submit(request)
	<-done
	return call.Status
}

func (k *threaded) commit(change rig.Change) {
	command := change.Command()
	if status := k.await(command, &command.Call); status != wire.StatusOK {
		k.Errorf("%v: status %d", change, status)
	}
	fenced := make(chan struct{})
	k.Fence(func() { close(fenced) })
	<-fenced
}

// poll tries again if the partition is being opened again, and gives nothing if it was purged.
func (k *threaded) poll(key core.Key, offset uint64, count uint32) []string {
	for {
		plan := &core.Plan{Call: core.Call{Key: key}}
		if status := k.await(plan, &plan.Call); status == wire.StatusNotAccepted {
			continue
		} else if status != wire.StatusOK {
			return nil
		}
		messages, err := rig.Read(plan, core.Query{Offset: offset, Count: count, MaxBytes: math.MaxInt32})
		if errors.Is(err, core.ErrGone) {
			continue
		}
		if err != nil {
			k.Errorf("reading %v: %v", key, err)
		}
		return rig.Payloads(messages)
	}
}

// sender writes each message to the steady topic until it is acknowledged, and reads it back.
func (k *threaded) sender(id byte) {
	for i := range uint32(stressSends) {
		payload, state := fmt.Sprintf("%d:%04d", id, i), k.catalog.State()
		key := state.Key(steadyTopic, i%stressPartitions)
		for acknowledged := false; !acknowledged; {
			send := rig.Append(key, payload)
			send.Identity, send.Sync = rig.Receipt(id, uint64(i+1)), i%3 == 0
			switch status := k.await(send, &send.Call); status {
			case wire.StatusOK:
				if got := k.poll(key, send.Result.Offset, 1); !slices.Equal(got, []string{payload}) {
					k.Errorf("%s was given offset %d, which holds %q", payload, send.Result.Offset, got)
				}
				acknowledged = true
			case wire.StatusOutcomeUnknown, wire.StatusNotAccepted:
			default:
				k.Errorf("%s has status %d", payload, status)
				return
			}
		}

		key = state.Key(purgedTopic, 0)
		own := fmt.Sprint(key.Incarnation)
		send := rig.Append(key, own)
		_ = k.await(send, &send.Call) // a purge may refuse it
		if got := k.poll(key, 0, 5); slices.ContainsFunc(got, func(payload string) bool { return payload != own }) {
			k.Errorf("incarnation %s holds %q", own, got)
		}
	}
}

func TestShardsUnderRealConcurrency(t *testing.T) {
	cache, err := handlecache.NewRistretto(4)
	if err != nil {
		t.Fatal(err)
	}
	disk, k := memfs.New(), &threaded{T: t, catalog: &rig.Catalog{SegmentSize: 8 << 10}}
	k.Kernel, err = core.Open(core.Config{
		FS: disk, Clock: clock.System{}, Executor: &executor.Pool{}, Cache: cache, Dir: "/data", Shards: 3, Descriptors: 4096,
		Logger: hclog.NewNullLogger(), Catalog: k.catalog, Forget: func([]core.Key) {},
	})
	if err != nil {
		t.Fatal(err)
	}
	// A partition whose sync fails is closed and opened again under its users.
	var failing [stressPartitions]atomic.Bool
	disk.SetFault(func(op memfs.Op) error {
		for partition := range failing {
			if op.Kind == memfs.Sync && strings.Contains(op.Path, fmt.Sprintf("-t1-p%d-", partition)) && strings.HasSuffix(op.Path, ".log") && failing[partition].Swap(false) {
				return syscall.EIO
			}
		}
		return nil
	})
	k.commit(rig.Change{Verb: rig.Create, Topic: steadyTopic, Partitions: stressPartitions})
	k.commit(rig.Change{Verb: rig.Create, Topic: purgedTopic, Partitions: 1})

	var work sync.WaitGroup
	for id := range byte(stressSenders) {
		work.Go(func() { k.sender(id) })
	}
	work.Go(func() {
		for round := range uint32(40) {
			k.commit(rig.Change{Verb: rig.Purge, Topic: purgedTopic})
			k.Counters()
			k.Problems()
			partition := round % stressPartitions
			k.breakSync(k.catalog.State().Key(steadyTopic, partition), &failing[partition])
		}
	})
	work.Wait()

	for partition := range uint32(stressPartitions) {
		k.checkOrder(k.poll(k.catalog.State().Key(steadyTopic, partition), 0, math.MaxInt32))
	}
	closed := make(chan struct{})
	k.Close(func() { close(closed) })
	<-closed
	cache.Close()
	if open := disk.OpenFiles(); open != 0 {
		t.Errorf("%d files are still open", open)
	}
}

// breakSync fails one sync of a partition, and waits until it serves again, so
// that no build fails and nobody need wait for a back-off.
func (k *threaded) breakSync(key core.Key, failing *atomic.Bool) {
	failing.Store(true)
	for recovered := false; !recovered; {
		failed := !failing.Load()
		trim := &core.Trim{Write: rig.Write(key)}
		recovered = k.await(trim, &trim.Call) == wire.StatusOK && failed
	}
}

// checkOrder checks that a partition has each sender's messages once, in order.
func (k *threaded) checkOrder(payloads []string) {
	bySender := map[byte][]string{}
	for _, payload := range payloads {
		bySender[payload[0]] = append(bySender[payload[0]], payload)
	}
	for sender := range byte(stressSenders) {
		got := bySender['0'+sender]
		if want := stressSends / stressPartitions; len(got) != want || !slices.IsSorted(got) || len(slices.Compact(got)) != want {
			k.Errorf("sender %d has %q", sender, got)
		}
	}
}
