package sim_test

import (
	"bytes"
	"flag"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim"
)

var (
	oneSeed   = flag.Uint64("seed", 0, "replay this seed alone, and print its trace")
	seedCount = flag.Uint64("seeds", defaultSeeds, "how many seeds to run")
	firstSeed = flag.Uint64("first", 1, "the first seed to run")
)

// mustHappen keeps the simulator honest: a fault or a race that it no longer
// brings about proves nothing.
var mustHappen = []string{
	"creates", "deletes", "purges", "messages read", "repeats", "dropped replies", "nested steps",
	"parked", "fallbacks", "checkpoints", "cache hits",
	"kills", "power cuts", "clean stops", "crashes in a file operation", "failed starts",
	"failed write", "failed sync", "failed syncdir", "failed rename", "failed remove", "failed read",
	"refused: tombstoned", "refused: incarnation", "refused: park_expired", "refused: build_given_up",
	"refused: stopping", "refused: disk_full", "refused: descriptors", "refused: write_failed",
	"uploads committed", "uploads refused", "lost puts", "objects deleted",
	"gets", "failed gets", "truncated objects", "altered objects", "swapped objects",
}

func TestSimulation(t *testing.T) {
	if *oneSeed != 0 {
		if _, err := sim.Run(*oneSeed, os.Stdout); err != nil {
			t.Fatal(err)
		}
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // runs keep little and discard much
	const maxFailures = 3
	var taken, failures atomic.Uint64
	var workers sync.WaitGroup
	var mu sync.Mutex
	total := sim.Tally{}
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= *seedCount && failures.Load() < maxFailures; n = taken.Add(1) {
				seed := *firstSeed + n - 1
				tally, err := sim.Run(seed, nil)
				if err != nil {
					failures.Add(1)
					t.Errorf("seed %d, %v\nreplay it with: go test ./internal/sim -run TestSimulation -v -seed %d", seed, err, seed)
				}
				mu.Lock()
				for name, count := range tally {
					total[name] += count
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	if t.Failed() || *seedCount < 500 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%10d %s", total[name], name)
	}
	for _, name := range mustHappen {
		if total[name] == 0 {
			t.Errorf("no seed had any %q", name)
		}
	}
}

func TestOneSeedGivesOneTrace(t *testing.T) {
	trace := func(seed uint64) []byte {
		var b bytes.Buffer
		if _, err := sim.Run(seed, &b); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		_, events, _ := bytes.Cut(b.Bytes(), []byte("\n")) // the first line names the seed
		return events
	}
	var previous []byte
	for seed := uint64(1); seed <= max(defaultSeeds/25, 4); seed++ {
		first := trace(seed)
		if !bytes.Equal(first, trace(seed)) {
			t.Errorf("seed %d gave two traces", seed)
		}
		if bytes.Equal(first, previous) {
			t.Errorf("seeds %d and %d gave one trace", seed-1, seed)
		}
		previous = first
	}
}
