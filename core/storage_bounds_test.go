package core_test

import (
	"bytes"
	"errors"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/clock"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/handlecache"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func storageAllocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func storageHeap() int64 {
	runtime.GC()
	runtime.GC() // a pool takes two to empty
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// storageLive is a kernel with the real clock, executor and handle cache.
type storageLive struct {
	t       testing.TB
	kernel  *core.Kernel
	cache   *handlecache.Ristretto
	catalog *rig.Catalog
}

const storageLiveCache, storageLiveDescriptors = 16, 256

// storageOpenLive returns once every partition is open.
func storageOpenLive(t testing.TB, disk vfs.FS, dir string, segmentSize int64) *storageLive {
	t.Helper()
	cache, err := handlecache.NewRistretto(storageLiveCache)
	if err != nil {
		t.Fatal(err)
	}
	l := &storageLive{t: t, cache: cache, catalog: &rig.Catalog{SegmentSize: segmentSize}}
	l.kernel, err = core.Open(core.Config{
		FS: disk, Clock: clock.System{}, Executor: &executor.Pool{}, Cache: cache,
		Dir: dir, Shards: 2, Descriptors: storageLiveDescriptors, Logger: hclog.NewNullLogger(),
		Catalog: l.catalog, Forget: func([]core.Key) {},
	})
	if err != nil {
		t.Fatal(err)
	}
	storageAwait(l.kernel.WhenBuilt)
	return l
}

func storageAwait(start func(done func())) {
	finished := make(chan struct{})
	start(func() { close(finished) })
	<-finished
}

func (l *storageLive) do(request core.Request, call *core.Call) {
	storageAwait(func(done func()) {
		call.Done = done
		l.kernel.Submit(request)
	})
	if call.Status != wire.StatusOK {
		l.t.Helper()
		l.t.Fatalf("%T: %v", request, call.Status)
	}
}

func (l *storageLive) create() {
	create := rig.Change{Verb: rig.Create, Topic: 1, Partitions: 1}.Command()
	l.do(create, &create.Call)
}

func (l *storageLive) key() core.Key { return l.catalog.State().Key(1, 0) }

func (l *storageLive) plan() *core.Plan {
	plan := &core.Plan{Call: core.Call{Key: l.key()}}
	l.do(plan, &plan.Call)
	return plan
}

func (l *storageLive) close() {
	storageAwait(l.kernel.Close)
	l.cache.Close()
}

func TestHeapGoroutinesAndDescriptorsLevelOffOverTenThousandRolls(t *testing.T) {
	const rolls, kept = 10_000, 100
	disk := memfs.New()
	l := storageOpenLive(t, disk, "/data", 1)
	l.create()
	var early int64
	goroutines := runtime.NumGoroutine()
	for offset := range uint64(rolls) {
		send := rig.Append(l.key(), "roll")
		l.do(send, &send.Call)
		if offset%kept == 0 && offset > 0 {
			trim := &core.Trim{Write: rig.Write(l.key()), Below: offset - kept}
			l.do(trim, &trim.Call)
		}
		behind := offset - min(offset, kept/2)
		if got, err := rig.Read(l.plan(), core.Query{Offset: behind, Count: 1, MaxBytes: math.MaxInt32}); err != nil || len(got) != 1 || got[0].Offset != behind {
			t.Fatalf("offset %d gave %v, %v", behind, got, err)
		}
		if open, running := disk.OpenFiles(), runtime.NumGoroutine(); open > 2*storageLiveCache || running > goroutines+100 {
			t.Fatalf("after %d rolls, %d files are open and %d goroutines run", offset, open, running)
		}
		if offset == rolls/10 {
			early = storageHeap()
		}
	}
	// The disk is in the heap too, and may hold a hundred segments more or less.
	if grown := storageHeap() - early; grown > 768<<10 {
		t.Errorf("the heap grew by %d bytes over the last nine tenths", grown)
	}
	if l.close(); disk.OpenFiles() != 0 {
		t.Errorf("%d files stay open", disk.OpenFiles())
	}
}

func TestAnIdlePartitionHoldsNoDescriptorAndNoBuffer(t *testing.T) {
	const partitions = 40
	n := storageStart(t, rig.Options{FS: vfs.OS{}, Dir: t.TempDir(), SegmentSize: 50 << 10})
	_, err := n.Create(2, partitions)
	n.check(err)
	before := storageHeap()
	for partition := range uint32(partitions) {
		n.key, n.sent = n.Key(2, partition), nil
		for range 3 {
			n.send(3, 10_000, false)
		}
		n.expectFrom(0)
	}
	n.sent = nil
	if open := n.Kernel.Counters().OpenHandles; open < partitions {
		t.Fatalf("only %d segments are open while in use", open)
	}

	n.Pass(15 * time.Second)
	passive := &core.Plan{Call: core.Call{Key: n.key}, Passive: true}
	n.check(n.Do(passive, &passive.Call))
	_, err = rig.Read(passive, core.Query{Count: 1, MaxBytes: math.MaxInt32})
	n.check(err)
	if open, each := n.Kernel.Counters().OpenHandles, (storageHeap()-before)/partitions; open != 0 || each > 4<<10 {
		t.Errorf("%d segments are open, and each partition keeps %d bytes", open, each)
	}
	if got, err := n.PollAll(n.key); err != nil || len(got) != 9 {
		t.Errorf("after resting: %d messages, %v", len(got), err)
	}
	n.check(n.Close())
}

func TestMorePartitionsThanDescriptorsAllServe(t *testing.T) {
	const partitions, budget = 30, 8
	n := storageStart(t, rig.Options{SegmentSize: 1, Descriptors: budget, CacheSize: 4})
	_, err := n.Create(2, partitions)
	n.check(err)
	for round := range 3 {
		for partition := range uint32(partitions) {
			send := rig.Append(n.Key(2, partition), "message")
			send.Sync = partition%2 == 0
			_, err := n.Append(send)
			if errors.Is(err, wire.StatusNotAccepted) {
				n.Pass(time.Second)
				_, err = n.Append(send)
			}
			n.check(err)
			got, err := n.PollAll(send.Key)
			if errors.Is(err, core.ErrNoDescriptor) {
				n.Pass(time.Second)
				got, err = n.PollAll(send.Key)
			}
			if err != nil || len(got) != round+1 || n.disk().OpenFiles() > budget {
				t.Fatalf("round %d, partition %d: %d messages and %v, with %d files open", round, partition, len(got), err, n.disk().OpenFiles())
			}
		}
	}
}

func TestARestartReadsAndAllocatesUnderATwentiethOfItsDataAndLogsProgress(t *testing.T) {
	const partitions, batches, size = 4, 64, 100_000
	const budget = partitions * batches * size / 20
	n := storageStart(t, rig.Options{SegmentSize: 1 << 20})
	_, err := n.Create(2, partitions)
	n.check(err)
	payload := strings.Repeat(".", size)
	for i := range uint32(partitions * batches) {
		_, err = n.Send(n.Key(2, i%partitions), payload)
		n.check(err)
	}

	var log bytes.Buffer
	disk := n.disk().Kill()
	options := n.optionsOn(disk)
	options.Logger, options.Clock = hclog.New(&hclog.LoggerOptions{Output: &log}), rig.NewClock()
	var restarted *rig.Node
	allocated := storageAllocated(func() {
		restarted, err = rig.Start(options)
		n.check(err)
		for restarted.Executor.Queued(executor.Build) > 0 {
			restarted.Executor.Step()
			options.Clock.Advance(time.Second)
		}
	})
	if allocated > budget || disk.BytesRead() > budget {
		t.Errorf("allocated %d bytes and read %d, want at most %d", allocated, disk.BytesRead(), budget)
	}
	if strings.Count(log.String(), "opening partitions") < 2 {
		t.Errorf("a slow start logged only this: %s", &log)
	}
	for partition := range uint32(partitions) {
		if got, err := restarted.Poll(n.Key(2, partition), batches-1, 10); err != nil || len(got) != 1 {
			t.Errorf("partition %d ends with %d messages, %v", partition, len(got), err)
		}
	}
}
