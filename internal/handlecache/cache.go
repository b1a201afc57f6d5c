// Package handlecache decides which sealed segments stay open. It never closes
// a file itself: it gives back a reference, and the segment engine closes the
// file once no reader has one either.
package handlecache

import (
	"sync"

	"github.com/dgraph-io/ristretto/v2"
)

// Handle is a reference that keeps a segment open.
type Handle interface {
	Release()
}

// Cache holds handles up to a total cost. It is safe for concurrent use.
type Cache interface {
	// Add takes over a handle and releases it exactly once: perhaps at once,
	// perhaps later and from another goroutine.
	Add(key uint64, cost int64, handle Handle)
	// Touch counts a use of key, and says whether its handle is held.
	Touch(key uint64) bool
	Remove(key uint64)
	// Close releases every handle.
	Close()
}

// Ristretto is the real cache.
type Ristretto struct {
	// mu keeps Close apart from the other calls, which would panic during it.
	mu    sync.RWMutex
	cache *ristretto.Cache[uint64, Handle]
}

// NewRistretto returns a cache for handles whose costs add up to capacity.
func NewRistretto(capacity int) (*Ristretto, error) {
	cache, err := ristretto.NewCache(&ristretto.Config[uint64, Handle]{
		NumCounters:        10 * int64(capacity),
		MaxCost:            int64(capacity),
		BufferItems:        64,
		IgnoreInternalCost: true,
		// OnExit is the one callback that every way out passes through. Del
		// also calls it with nil.
		OnExit: func(handle Handle) {
			if handle != nil {
				handle.Release()
			}
		},
	})
	return &Ristretto{cache: cache}, err
}

func (r *Ristretto) Add(key uint64, cost int64, handle Handle) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if !r.cache.Set(key, handle, cost) {
		handle.Release()
		return
	}
	// Set only queues, and a queue of open files would escape the capacity.
	r.cache.Wait()
}

func (r *Ristretto) Touch(key uint64) bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	_, held := r.cache.Get(key)
	return held
}

func (r *Ristretto) Remove(key uint64) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	r.cache.Del(key)
}

func (r *Ristretto) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cache.Close()
}
