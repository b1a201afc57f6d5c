package segment

import (
	"slices"
	"sync"
	"sync/atomic"
)

const (
	// maxCached is one partition's share of the handle cache, so that a reader
	// of its whole history does not push the other partitions out.
	maxCached = 16
	// maxOccupied bounds the segments held open because a reader is in them.
	// The cache would refuse such a newcomer, and it would be opened for each read.
	maxOccupied = 4
	// indexPointsPerCost makes a handle with a large index count as several.
	indexPointsPerCost = 2048
)

// directory is the part of a log that its readers share: where it is, and
// which of its segments are kept open between reads.
type directory struct {
	store  *Store
	path   string
	closed atomic.Bool

	mu sync.Mutex
	// rests counts the times that the log let go of everything. A read planned
	// before the latest keeps nothing open.
	rests    uint64
	occupied []*file         // least recently read first
	cached   []*cachedHandle // oldest first
}

func (d *directory) newFile(after Mark) *file {
	return &file{dir: d, after: after, cacheKey: d.store.lastKey.Add(1)}
}

// cachedHandle is the cache's reference to a segment.
type cachedHandle struct{ file *file }

func (c *cachedHandle) Release() {
	d := c.file.dir
	d.mu.Lock()
	d.cached = without(d.cached, c)
	d.mu.Unlock()
	c.file.release()
}

func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// visit describes a read of one segment, by a reader that still holds it.
type visit struct {
	rests  uint64
	sealed bool
	// finished says that the reader has gone on to the next segment.
	finished    bool
	indexPoints int
}

// mayKeep says whether the log has neither rested nor removed f since the read
// was planned. A removed file that stays open keeps its disk space. The caller
// holds mu.
func (d *directory) mayKeep(f *file, v visit) bool { return v.rests == d.rests && !f.gone.Load() }

// visited decides what stays open after a read.
func (d *directory) visited(f *file, v visit) {
	d.mu.Lock()
	if !d.mayKeep(f, v) {
		d.mu.Unlock()
		return
	}
	plenty := !d.store.Scarce()
	entering := !slices.Contains(d.occupied, f)
	var vacated *file
	if !entering {
		d.occupied, vacated = without(d.occupied, f), f
	}
	if plenty && !v.finished {
		if len(d.occupied) == maxOccupied {
			vacated = d.occupied[0]
			d.occupied = without(d.occupied, vacated)
		}
		f.retain()
		d.occupied = append(d.occupied, f)
	}
	d.mu.Unlock()

	if vacated != nil {
		vacated.release()
	}
	if !v.sealed || !entering {
		return
	}
	if d.store.Cache.Touch(f.cacheKey) {
		d.store.Counters.CacheHits.Add(1)
		return
	}
	d.store.Counters.CacheMisses.Add(1)
	if plenty {
		d.offer(f, v)
	}
}

// offer gives the cache a reference to f. The cache is never called under mu,
// since it calls back.
func (d *directory) offer(f *file, v visit) {
	entry := &cachedHandle{f}
	var displaced *cachedHandle
	d.mu.Lock()
	if !d.mayKeep(f, v) || slices.ContainsFunc(d.cached, func(c *cachedHandle) bool { return c.file == f }) {
		d.mu.Unlock()
		return
	}
	if len(d.cached) == maxCached {
		displaced = d.cached[0]
		d.cached = without(d.cached, displaced)
	}
	f.retain()
	d.cached = append(d.cached, entry)
	d.mu.Unlock()

	if displaced != nil {
		d.store.Cache.Remove(displaced.file.cacheKey)
	}
	d.store.Cache.Add(f.cacheKey, int64(1+v.indexPoints/indexPointsPerCost), entry)

	// Someone may have tried to remove the entry before it was there.
	d.mu.Lock()
	wanted := slices.Contains(d.cached, entry)
	d.mu.Unlock()
	if !wanted {
		d.store.Cache.Remove(f.cacheKey)
	}
}

// forget stops keeping f open.
func (d *directory) forget(f *file) {
	d.mu.Lock()
	occupied := slices.Contains(d.occupied, f)
	d.occupied = without(d.occupied, f)
	d.cached = slices.DeleteFunc(d.cached, func(c *cachedHandle) bool { return c.file == f })
	d.mu.Unlock()
	if occupied {
		f.release()
	}
	d.store.Cache.Remove(f.cacheKey)
}

// rest stops keeping anything open.
func (d *directory) rest() {
	d.mu.Lock()
	d.rests++
	occupied, cached := d.occupied, d.cached
	d.occupied, d.cached = nil, nil
	d.mu.Unlock()
	for _, f := range occupied {
		f.release()
	}
	for _, entry := range cached {
		d.store.Cache.Remove(entry.file.cacheKey)
	}
}
