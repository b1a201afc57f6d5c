package handlecache_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/internal/handlecache"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type handle struct{ releases atomic.Int32 }

func (h *handle) Release() { h.releases.Add(1) }

func newCache(t *testing.T, capacity int) *handlecache.Ristretto {
	t.Helper()
	cache, err := handlecache.NewRistretto(capacity)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cache.Close)
	return cache
}

func TestAHandleIsHeldUntilItIsReplacedOrRemoved(t *testing.T) {
	cache := newCache(t, 4)
	var first, second, huge handle
	if cache.Add(1, 1, &first); !cache.Touch(1) || first.releases.Load() != 0 {
		t.Error("an empty cache did not keep a handle")
	}
	if cache.Add(1, 1, &second); first.releases.Load() != 1 || second.releases.Load() != 0 {
		t.Error("a second handle did not replace the first")
	}
	if cache.Remove(1); cache.Touch(1) || second.releases.Load() != 1 {
		t.Error("a removed handle is still held")
	}
	if cache.Add(2, 5, &huge); huge.releases.Load() != 1 {
		t.Error("a handle that costs more than the capacity is held")
	}
}

func TestNoMoreThanTheCapacityIsHeldOnceAddReturns(t *testing.T) {
	const capacity = 8
	cache, handles := newCache(t, capacity), make([]handle, 200)
	for i := range handles {
		cache.Add(uint64(i), 1, &handles[i])
		held := 0
		for j := range i + 1 {
			held += 1 - int(handles[j].releases.Load())
		}
		if held > capacity || i < capacity && held != i+1 {
			t.Fatalf("%d of %d handles are held", held, i+1)
		}
	}
}

func TestEveryHandleIsReleasedOnceThoughCloseRacesWithEverything(t *testing.T) {
	const workers, each = 4, 300
	for round := range 20 {
		cache, handles := newCache(t, 8), make([]handle, workers*each)
		var group sync.WaitGroup
		for worker := range workers {
			group.Go(func() {
				for i := range each {
					cache.Add(uint64(i%20), 1, &handles[worker*each+i])
					cache.Touch(uint64(i % 7))
					cache.Remove(uint64(3 * i % 40))
					if worker == 0 && i == round*each/20 {
						cache.Close()
					}
				}
			})
		}
		group.Wait()
		for i := range handles {
			if n := handles[i].releases.Load(); n != 1 {
				t.Fatalf("round %d: handle %d was released %d times", round, i, n)
			}
		}
	}
}
