package router_test

import (
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/core/internal/router"
	"github.com/galgo-mq/galgo/internal/replication"
)

type id = replication.LogID

func TestNeighboursLandOnDifferentShards(t *testing.T) {
	neighbours := map[string]func(n uint32) id{
		"partitions":           func(n uint32) id { return id{Stream: 3, Topic: 5, Partition: n} },
		"one-partition topics": func(n uint32) id { return id{Stream: 3, Topic: n} },
		"one-topic streams":    func(n uint32) id { return id{Stream: n} },
	}
	for name, nth := range neighbours {
		for _, shards := range []int{1, 2, 3, 8, 61} {
			for _, first := range []uint32{0, 7, 1<<32 - 62} {
				owned := make([]int, shards)
				for n := range uint32(shards) {
					owned[router.Owner(nth(first+n), shards)]++
				}
				if slices.Min(owned) != 1 {
					t.Errorf("%d %s from %d on are spread as %v", shards, name, first, owned)
				}
			}
		}
	}
}

func TestTheOwnerDoesNotDependOnTheIncarnation(t *testing.T) {
	first := id{Stream: 1, Topic: 2, Partition: 3, Incarnation: 1}
	for purged := first; purged.Incarnation < 20; purged.Incarnation++ {
		if router.Owner(purged, 7) != router.Owner(first, 7) {
			t.Errorf("incarnation %d has another owner", purged.Incarnation)
		}
	}
}

func TestAMissingRowFallsBackToTheSameOwner(t *testing.T) {
	r, partition := router.New(4), id{Stream: 1, Topic: 2, Partition: 3, Incarnation: 9}
	route := func(when string, wantFallbacks uint64) {
		t.Helper()
		if got, want := r.Route(partition), router.Owner(partition, 4); got != want || r.Fallbacks.Load() != wantFallbacks {
			t.Errorf("%s: shard %d after %d fallbacks, want %d after %d", when, got, r.Fallbacks.Load(), want, wantFallbacks)
		}
	}
	route("before its row", 1)
	withRow := r.Publish([]id{partition})
	route("with its row", 1)
	withoutRow := r.Publish(nil)
	route("after its row is lost", 2)
	if withRow == withoutRow || r.Version() != withoutRow {
		t.Errorf("the versions were %d and %d, and now it is %d", withRow, withoutRow, r.Version())
	}
}
