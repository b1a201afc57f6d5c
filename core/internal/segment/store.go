package segment

import (
	"errors"
	"sync/atomic"

	"github.com/galgo-mq/galgo/internal/handlecache"
	"github.com/galgo-mq/galgo/internal/vfs"
)

// ErrNoDescriptor means that the descriptor budget is used up for now.
var ErrNoDescriptor = errors.New("every descriptor that storage may use is taken")

// Store is what all logs share: the disk, the handle cache and the budget.
type Store struct {
	FS    vfs.FS
	Cache handlecache.Cache
	// Descriptors bounds the open segment files: active, being read and cached.
	Descriptors int64

	Counters Counters
	lastKey  atomic.Uint64
}

// Counters count what a Store's logs have done.
type Counters struct {
	// OpenHandles is the number of segment files open now.
	OpenHandles atomic.Int64
	// Opens counts existing segment files opened.
	Opens atomic.Uint64
	// CacheHits and CacheMisses count readers that enter a sealed segment.
	CacheHits, CacheMisses atomic.Uint64
	IndexRebuilds          atomic.Uint64
	Syncs, Checkpoints     atomic.Uint64
}

// Scarce says that descriptors should be held only while they are in use.
func (s *Store) Scarce() bool { return s.Counters.OpenHandles.Load() >= s.Descriptors-s.Descriptors/4 }

// openWithinBudget never waits, since it may be called inside a shard.
func (s *Store) openWithinBudget(open func(string) (vfs.File, error), path string) (vfs.File, error) {
	for handles := &s.Counters.OpenHandles; ; {
		n := handles.Load()
		if n >= s.Descriptors {
			return nil, ErrNoDescriptor
		}
		if handles.CompareAndSwap(n, n+1) {
			break
		}
	}
	opened, err := open(path)
	if err != nil {
		s.Counters.OpenHandles.Add(-1)
	}
	return opened, err
}

func (s *Store) closeWithinBudget(opened vfs.File) {
	opened.Close() // a sync has already said whatever matters
	s.Counters.OpenHandles.Add(-1)
}
