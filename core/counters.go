package core

import "github.com/galgo-mq/galgo/core/internal/shard"

// Counters count what the kernel has done since it was opened.
type Counters struct {
	// Fallbacks are requests that found no row in the router's table.
	Fallbacks uint64
	// Parked are requests that waited for their partition to be built.
	Parked uint64
	// Refused are requests that were turned away with a retriable status, by reason.
	Refused map[string]uint64
	// Duplicates are repeated writes, and Evictions dedup entries that made room.
	Duplicates, Evictions uint64
	// CacheHits and CacheMisses are readers that entered a sealed segment.
	CacheHits, CacheMisses uint64
	// SegmentOpens are existing segment files opened.
	SegmentOpens  uint64
	IndexRebuilds uint64
	Syncs         uint64
	Checkpoints   uint64
	// Plans are passes of the reconciler that had something to look at.
	Plans uint64
	// OpenHandles is the number of segment files open now.
	OpenHandles int64
}

// Counters returns the counters as they are now.
func (k *Kernel) Counters() Counters {
	shards, store := &k.env.Counters, &k.env.Store.Counters
	refused := map[string]uint64{}
	for reason := range shards.Refused {
		refused[shard.Reason(reason).String()] = shards.Refused[reason].Load()
	}
	return Counters{
		Fallbacks:     k.router.Fallbacks.Load(),
		Parked:        shards.Parked.Load(),
		Refused:       refused,
		Duplicates:    shards.Duplicates.Load(),
		Evictions:     shards.Evictions.Load(),
		CacheHits:     store.CacheHits.Load(),
		CacheMisses:   store.CacheMisses.Load(),
		SegmentOpens:  store.Opens.Load(),
		IndexRebuilds: store.IndexRebuilds.Load(),
		Syncs:         store.Syncs.Load(),
		Checkpoints:   store.Checkpoints.Load(),
		Plans:         k.reconciler.Plans.Load(),
		OpenHandles:   store.OpenHandles.Load(),
	}
}
