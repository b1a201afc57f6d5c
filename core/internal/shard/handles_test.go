package shard_test

import (
	"testing"
	"time"

	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestHandlesAreCountedCachedAndGivenBack(t *testing.T) {
	n := newNode(t, rig.Options{SegmentSize: 1})
	key := n.create(1)
	for _, payload := range []string{"a", "b", "c", "active"} {
		n.send(key, payload)
	}
	n.Pass(idleTime)
	check := func(when string, hits, misses uint64, open int) {
		t.Helper()
		c := n.Kernel.Counters()
		if c.CacheHits != hits || c.CacheMisses != misses || c.OpenHandles != int64(open) || n.disk.OpenFiles() != open {
			t.Errorf("%s: %d hits, %d misses, %d handles, %d files; want %d, %d and %d of each",
				when, c.CacheHits, c.CacheMisses, c.OpenHandles, n.disk.OpenFiles(), hits, misses, open)
		}
	}
	check("idle", 0, 0, 0)
	n.wantMessages(key, "a", "b", "c", "active")
	check("after one reader", 0, 3, 4)
	n.wantMessages(key, "a", "b", "c", "active")
	check("after another", 3, 3, 4)
	n.Pass(idleTime)
	check("idle again", 3, 3, 0)
}

func TestASendIsRefusedOnlyWhileEveryDescriptorIsNeeded(t *testing.T) {
	const descriptors = 4
	n := newNode(t, rig.Options{Shards: 2, Descriptors: descriptors})
	_, err := n.Create(1, 3*descriptors)
	n.must(err)
	n.Pass(idleTime)
	n.Executor.Hold(executor.Sync)
	for partition := range uint32(descriptors) {
		n.want(unanswered, &n.send(n.Key(1, partition), "a").Call)
	}
	n.want(wire.StatusNotAccepted, &n.send(n.Key(1, descriptors), "a").Call)
	n.wantRefused("descriptors", 1)

	n.release(executor.Sync)
	for partition := range uint32(3 * descriptors) {
		n.want(wire.StatusOK, &n.send(n.Key(1, partition), "b").Call)
	}
}

func TestAShardGetsDescriptorsFromAnotherWithinATick(t *testing.T) {
	const descriptors = 4
	n := newNode(t, rig.Options{Shards: 2, Descriptors: descriptors})
	_, err := n.Create(1, 2*descriptors)
	n.must(err)
	n.Pass(idleTime)
	for i := range uint32(descriptors) {
		n.wantWritten(n.send(n.Key(1, 2*i), "on one shard"), 0)
	}
	n.Pass(time.Second / 2)
	n.wantWritten(n.send(n.Key(1, 1), "on the other"), 0)
}
