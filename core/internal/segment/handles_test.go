package segment_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/handlecache"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

// What one log may keep open: in the cache, and for readers that are in a segment.
const cachedPerLog, occupiedPerLog = 16, 4

// logsOnRistretto returns logs at rest that share the real cache, each with
// segments of two messages. Afterwards it checks that nothing was left open.
func logsOnRistretto(t *testing.T, logs, segments, capacity int, descriptors int64) []*fixture {
	t.Helper()
	running := goleak.IgnoreCurrent()
	cache, err := handlecache.NewRistretto(capacity)
	if err != nil {
		t.Fatal(err)
	}
	disk := memfs.New()
	store := &segment.Store{FS: disk, Cache: cache, Descriptors: descriptors}
	var all []*fixture
	for i := range logs {
		f := &fixture{t: t, disk: disk, store: store, dir: fmt.Sprint("/log", i), segmentSize: 1, marks: []segment.Mark{{}}}
		f.check(f.open())
		for range segments {
			f.send(1, 2, i)
			f.sync()
		}
		f.restart()
		all = append(all, f)
	}
	t.Cleanup(func() {
		for _, f := range all {
			f.log.Close()
		}
		cache.Close()
		if counted := store.Counters.OpenHandles.Load(); counted != 0 || disk.OpenFiles() != 0 {
			t.Errorf("%d files are still open, and %d counted", disk.OpenFiles(), counted)
		}
		goleak.VerifyNone(t, running)
	})
	return all
}

func (f *fixture) expectOpen(least, most int) {
	f.t.Helper()
	if open, counted := f.disk.OpenFiles(), f.store.Counters.OpenHandles.Load(); open < least || open > most || int64(open) != counted {
		f.t.Fatalf("%d files are open and %d counted, want %d to %d", open, counted, least, most)
	}
}

func TestACachedSegmentIsNotOpenedAgain(t *testing.T) {
	f := logsOnRistretto(t, 1, 11, 64, 256)[0]
	counters := &f.store.Counters
	for range 3 {
		f.expect(0, 20)
	}
	if opens, misses, hits := counters.Opens.Load(), counters.CacheMisses.Load(), counters.CacheHits.Load(); opens != 10 || misses != 10 || hits != 20 {
		t.Errorf("%d opens, %d misses and %d hits, want 10, 10 and 20", opens, misses, hits)
	}
}

func TestOneLogTakesOnlyItsShareOfTheCache(t *testing.T) {
	logs := logsOnRistretto(t, 2, 101, 32, 256)
	quiet, greedy := logs[0], logs[1]
	quiet.expect(0, 16)
	for range 3 {
		greedy.expect(0, 200)
		greedy.expectOpen(8+1, 8+cachedPerLog)
	}
	opens := quiet.store.Counters.Opens.Load()
	if quiet.expect(0, 16); quiet.store.Counters.Opens.Load() != opens {
		t.Error("the other log's segments were pushed out")
	}
}

func TestAllLogsTogetherStayWithinTheCachesCapacity(t *testing.T) {
	for _, f := range logsOnRistretto(t, 6, 11, 8, 256) {
		f.expect(0, 20)
		f.expectOpen(1, 8)
	}
}

// A full cache of popular segments refuses a newcomer, so this holds only
// because the reader's segment is kept outside it.
func TestALoneConsumerOpensEachSegmentOnceThoughTheCacheRefusesIt(t *testing.T) {
	logs := logsOnRistretto(t, 2, 41, 8, 256)
	popular, backlog := logs[0], logs[1]
	opens := map[string]int{}
	var mu sync.Mutex
	backlog.disk.SetFault(func(op memfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind == memfs.Open && strings.HasPrefix(op.Path, backlog.dir) {
			opens[op.Path]++
		}
		return nil
	})
	for offset := range backlog.messages {
		for range 3 {
			popular.expect(0, 16)
		}
		backlog.expect(offset, 1)
	}
	for _, path := range backlog.paths(".log") {
		if opens[path] != 1 {
			t.Errorf("%s was opened %d times", path, opens[path])
		}
	}
}

func TestALoneConsumerReadsEachIndexOnceAndScansNothing(t *testing.T) {
	f := logsOnRistretto(t, 1, 0, 2, 256)[0]
	f.segmentSize = 400 << 10
	f.send(500, 1, 4000)
	f.restart()
	opened := 0
	f.disk.SetFault(func(op memfs.Op) error {
		if op.Kind == memfs.Open {
			opened++
		}
		return nil
	})
	before := f.disk.BytesRead()
	for offset := 50; offset < 500; offset += 10 {
		f.expect(offset, 10)
	}
	if want := 2 * len(f.paths(".log")); opened > want || f.store.Counters.IndexRebuilds.Load() > 0 {
		t.Errorf("%d files were opened, want at most %d; %d indexes rebuilt", opened, want, f.store.Counters.IndexRebuilds.Load())
	}
	if read, served := f.disk.BytesRead()-before, 450*4000; read > 3*served {
		t.Errorf("read %d bytes to serve %d", read, served)
	}
}

func TestALogAtRestHoldsNoDescriptorWhateverWasPlannedBefore(t *testing.T) {
	f := logsOnRistretto(t, 1, 30, 64, 256)[0]
	f.send(1, 1, 0)
	f.sync()
	f.expectAll()
	f.expectOpen(cachedPerLog, cachedPerLog+occupiedPerLog+1)
	earlier := f.view()
	f.log.Rest()
	f.expectOpen(0, 0)
	for _, view := range []segment.View{earlier, f.view().Passing()} {
		_, err := readView(view, 3, 10)
		f.check(err)
		f.expectOpen(0, 0)
	}
}

func TestASegmentThatIsTrimmedDuringAReadIsClosedAfterIt(t *testing.T) {
	f := logsOnRistretto(t, 1, 3, 64, 256)[0]
	f.disk.SetFault(func(op memfs.Op) error {
		if op.Kind == memfs.Read {
			f.disk.SetFault(nil)
			f.save(4)
		}
		return nil
	})
	f.expect(0, 1)
	f.expectOpen(0, 0)
}

func TestAtTheBudgetAReadOrARollIsRefusedAndLaterWorks(t *testing.T) {
	f := logsOnRistretto(t, 1, 3, 64, 4)[0]
	f.send(4, 1, 0) // unsynced, so each keeps its descriptor
	f.expectOpen(4, 4)
	if _, err := readView(f.view(), 0, 1); !errors.Is(err, segment.ErrNoDescriptor) {
		t.Errorf("the read gave %v", err)
	}
	if err := f.trySend(1, 0); !errors.Is(err, segment.ErrNoDescriptor) {
		t.Errorf("the roll gave %v", err)
	}
	f.sync()
	f.send(1, 1, 0)
	f.expectAll()
}

// A memfs file fails a read once it is closed, so a reference that is given
// back too early shows as an error.
func TestConcurrentReadersKeepTheBudgetWhileLogsRollTrimAndRest(t *testing.T) {
	for _, budget := range []int64{5, 64} {
		t.Run(fmt.Sprint("budget ", budget), func(t *testing.T) { raceReaders(t, budget) })
	}
}

func raceReaders(t *testing.T, budget int64) {
	const readers, reads = 8, 4000
	logs := logsOnRistretto(t, 3, 40, 8, budget)
	type plan struct {
		view     segment.View
		start    int
		messages []rig.Message
	}
	plans := make([]atomic.Pointer[plan], len(logs))
	for i, f := range logs {
		plans[i].Store(&plan{f.view(), 0, f.messages})
	}
	var segmentsOpen atomic.Int64
	logs[0].disk.SetFault(func(op memfs.Op) error {
		switch {
		case !strings.HasSuffix(op.Path, ".log"):
		case op.Kind == memfs.Read:
			runtime.Gosched() // so that reads overlap on any number of cores
		case op.Kind == memfs.Close:
			segmentsOpen.Add(-1)
		case (op.Kind == memfs.Open || op.Kind == memfs.Create) && segmentsOpen.Add(1) > budget:
			t.Error("more segments are open than the budget allows")
		}
		return nil
	})

	scarce := func(err error) bool { return budget < readers && errors.Is(err, segment.ErrNoDescriptor) }
	var group sync.WaitGroup
	turns := make(chan struct{}, 1)
	for reader := range uint64(readers) {
		group.Go(func() {
			rng := rand.New(rand.NewPCG(reader, 0))
			for n := range reads / readers {
				current := &plans[rng.IntN(len(plans))]
				p := current.Load()
				offset := p.start + rng.IntN(len(p.messages)-p.start)
				got, err := readView(p.view, uint64(offset), 3)
				if errors.Is(err, segment.ErrGone) && offset < current.Load().start || scarce(err) {
					continue
				}
				if err != nil || len(got) == 0 || !slices.Equal(got, p.messages[offset:offset+len(got)]) {
					t.Errorf("a read from %d gave %v, %v", offset, got, err)
					return
				}
				if n%10 == 0 {
					turns <- struct{}{}
				}
			}
		})
	}
	go func() { group.Wait(); close(turns) }()
	turn := 0
	for range turns {
		turn++
		f, current := logs[turn%len(logs)], &plans[turn%len(logs)]
		if turn%7 == 0 {
			f.log.Rest()
		}
		if err := f.trySend(2, 0); !scarce(err) {
			f.check(err)
		}
		f.sync()
		start := len(f.messages) - 80
		current.Store(&plan{f.view(), start, f.messages})
		f.save(uint64(start))
	}
	if turn == 0 {
		t.Error("no read succeeded")
	}
}
