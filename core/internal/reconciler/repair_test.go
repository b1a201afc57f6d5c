package reconciler_test

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/core/internal/reconciler"
	"github.com/galgo-mq/galgo/core/internal/router"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/core/internal/shard"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// bench is a kernel in parts, so that a test can break the links between them.
type bench struct {
	*testing.T
	*reconciler.Reconciler
	disk    *memfs.FS
	clock   *rig.Clock
	tasks   *rig.Executor
	catalog *rig.Catalog
	shards  []*shard.Shard
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, disk: memfs.New(), clock: rig.NewClock(), tasks: &rig.Executor{}, catalog: &rig.Catalog{SegmentSize: 1 << 20}}
	env := &shard.Env{
		Store: &segment.Store{FS: b.disk, Cache: &rig.Cache{Capacity: 4}, Descriptors: 64},
		Clock: b.clock, Executor: b.tasks, Logger: hclog.NewNullLogger(), Catalog: b.catalog,
		Space: shard.Space{FS: b.disk, Dir: "/"},
	}
	b.shards = []*shard.Shard{shard.New(env), shard.New(env), shard.New(env)}
	b.Reconciler = &reconciler.Reconciler{
		Env: env, Layout: "/", Router: router.New(len(b.shards)),
		Owner:  func(key shard.Key) *shard.Shard { return b.shards[router.Owner(key, len(b.shards))] },
		Forget: func(keys []shard.Key) { b.submit(rig.Change{Verb: rig.Forget, Forgotten: keys}) },
	}
	env.CatalogChanged, env.Closed = b.Wake, b.PartitionClosed
	if err := errors.Join(b.disk.Mkdir(b.Layout.Partitions()), b.Start()); err != nil {
		t.Fatal(err)
	}
	return b
}

func (b *bench) submit(change rig.Change) {
	command := change.Command()
	command.Done = func() {}
	b.Owner(shard.Key{}).Submit(command)
}

// create returns the key of the topic's last partition.
func (b *bench) create(topic, partitions uint32) shard.Key {
	b.submit(rig.Change{Verb: rig.Create, Topic: topic, Partitions: partitions})
	b.tasks.Settle()
	return b.catalog.State().Key(topic, partitions-1)
}

func (b *bench) pass(d time.Duration) {
	const step = 100 * time.Millisecond
	for ; d > 0; d -= step {
		b.clock.Advance(step)
		b.tasks.Settle()
	}
}

// unanswered is the status of a send that has had no answer.
const unanswered = wire.StatusError

func (b *bench) send(key shard.Key) *wire.Status {
	send := rig.Append(key, "message")
	send.Status, send.Done = unanswered, func() {}
	b.shards[b.Router.Route(key)].Submit(send)
	b.tasks.Settle()
	return &send.Status
}

func (b *bench) want(got *wire.Status, want wire.Status) {
	b.Helper()
	if *got != want {
		b.Fatalf("the send's status is %d, want %d", *got, want)
	}
}

func (b *bench) exists(key shard.Key) bool {
	_, err := b.disk.List(b.Layout.Dir(key))
	return err == nil
}

// failOn fails one kind of operation on a partition's directory, and returns
// the times of the tries.
func (b *bench) failOn(kind memfs.Kind, dir string) *[]time.Time {
	tries := new([]time.Time)
	b.disk.SetFault(func(op memfs.Op) error {
		if op.Kind != kind || !strings.Contains(op.Path, dir) {
			return nil
		}
		*tries = append(*tries, b.clock.Now())
		return syscall.EIO
	})
	return tries
}

func TestALostRowCostsAFallbackUntilTheNextPass(t *testing.T) {
	b := newBench(t)
	key := b.create(1, 2)
	b.Router.Publish(nil)
	b.want(b.send(key), wire.StatusOK)
	b.pass(time.Second)
	b.want(b.send(key), wire.StatusOK)
	if n := b.Router.Fallbacks.Load(); n != 1 {
		t.Errorf("%d fallbacks, want 1: before the pass and not after", n)
	}
}

func TestTheNextPassMakesUpForAMissedWakeUp(t *testing.T) {
	b := newBench(t)
	b.Env.CatalogChanged = func() {}
	key := b.create(1, 1)
	parked := b.send(key)
	b.want(parked, unanswered)
	b.pass(time.Second)
	b.want(parked, wire.StatusOK)

	b.submit(rig.Change{Verb: rig.Delete, Topic: 1})
	b.pass(3 * time.Second)
	if dead := b.catalog.State().Dead; b.exists(key) || len(dead) > 0 {
		t.Errorf("the directory exists: %t; tombstones: %v", b.exists(key), dead)
	}
}

func TestAFailedBuildIsTriedAgainWithBackOff(t *testing.T) {
	b := newBench(t)
	tries := b.failOn(memfs.Mkdir, "-p1-")
	broken := b.create(1, 2)
	b.want(b.send(broken), wire.StatusNotAccepted)
	b.want(b.send(b.catalog.State().Key(1, 0)), wire.StatusOK)
	if problems := b.Problems(); len(problems) != 1 || !strings.Contains(problems[0], b.Layout.Dir(broken)) {
		t.Errorf("problems: %q", problems)
	}

	b.pass(2 * time.Minute)
	var waits []time.Duration
	for i, at := range (*tries)[1:] {
		waits = append(waits, at.Sub((*tries)[i])/time.Second)
	}
	if want := []time.Duration{1, 1, 2, 4, 8, 16, 30, 30}; !slices.Equal(waits, want) {
		t.Errorf("it waited %d seconds between tries, want %d", waits, want)
	}

	b.disk.SetFault(nil)
	b.pass(30 * time.Second)
	b.want(b.send(broken), wire.StatusOK)
	if problems := b.Problems(); len(problems) > 0 {
		t.Errorf("problems remain: %q", problems)
	}
}

func TestATombstoneStaysUntilItsDataIsGone(t *testing.T) {
	b := newBench(t)
	key := b.create(1, 1)
	b.failOn(memfs.Remove, "-t1-")
	b.submit(rig.Change{Verb: rig.Delete, Topic: 1})
	b.pass(5 * time.Second)
	if dead := b.catalog.State().Dead; len(dead) != 1 || len(b.Problems()) != 1 {
		t.Fatalf("while removal fails: tombstones %v, problems %q", dead, b.Problems())
	}
	b.disk.SetFault(nil)
	b.pass(10 * time.Second)
	if dead := b.catalog.State().Dead; b.exists(key) || len(dead)+len(b.Problems()) > 0 {
		t.Errorf("the directory exists: %t; tombstones %v, problems %q", b.exists(key), dead, b.Problems())
	}
}

func TestAPartitionThatFailsIsOpenedAgainAtOnce(t *testing.T) {
	b := newBench(t)
	key := b.create(1, 1)
	b.failOn(memfs.Sync, "-t1-")
	b.tasks.Hold(executor.Build)
	b.want(b.send(key), wire.StatusOutcomeUnknown)
	parked := b.send(key)
	b.want(parked, unanswered)
	b.disk.SetFault(nil)
	b.tasks.Release(executor.Build)
	b.tasks.Settle()
	b.want(parked, wire.StatusOK)
}

func TestAPassOverAnUnchangedCatalogDoesNotLookAtIt(t *testing.T) {
	b := newBench(t)
	b.create(1, 1000)
	b.pass(time.Minute)
	plans, table := b.Plans.Load(), b.Router.Version()
	b.disk.SetFault(func(op memfs.Op) error {
		t.Errorf("an idle node did this: %v", op)
		return nil
	})
	// What remains is the timer and the task.
	if allocations := testing.AllocsPerRun(100, func() { b.pass(time.Second) }); allocations > 8 {
		t.Errorf("a pass makes %v allocations", allocations)
	}
	if b.Plans.Load() != plans || b.Router.Version() != table || b.clock.Timers() != 1 {
		t.Errorf("%d plans, %d tables, %d timers", b.Plans.Load()-plans, b.Router.Version()-table, b.clock.Timers())
	}
}

func TestWhenBuiltWaitsUntilTheShardHasThePartition(t *testing.T) {
	b := newBench(t)
	b.tasks.Hold(executor.Build)
	key := b.create(1, 1)
	statistics := &shard.Plan{Call: shard.Call{Key: key, Status: unanswered, Done: func() {}}, Passive: true}
	b.WhenBuilt(func() { b.Owner(key).Submit(statistics) })
	b.want(&statistics.Status, unanswered)
	b.tasks.Release(executor.Build)
	b.tasks.Settle()
	b.want(&statistics.Status, wire.StatusOK)
}
