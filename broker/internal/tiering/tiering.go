// Package tiering moves sealed segments to an object store, and reads them back.
// docs/tiering.md describes what an operator sees.
//
// Each sweep derives its work afresh from the catalog and the logs, so nothing
// here has to survive a crash. A partition's leader uploads a segment and then
// commits that. Every replica drops its own file once it has applied the record.
// An object is deleted only when committed state proves that no log will ever
// list it.
//
// The goroutine that sweeps owns what is known of uploads. The cache, the
// collector's suspects and the troubles each have a lock.
package tiering

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	// Sweeps come sooner while the logs grow, so that a burst overshoots the budget by little.
	idleInterval = time.Second
	busyInterval = 100 * time.Millisecond
	// restFactor keeps the sweeps of very many partitions to a twentieth of a CPU.
	restFactor = 19
	// requestTimeout bounds a listing, a deletion, or the check of an object.
	requestTimeout = 30 * time.Second

	minSegmentSize = 1 << 20
	// segmentsPerBudget leaves room for segments that are filling and being uploaded.
	segmentsPerBudget = 8
)

// Config is what Tiers is made from.
type Config struct {
	config.Tiering
	// Objects is nil on a broker with no tiering module.
	Objects module.ObjectStore
	DataDir string
	// FreeSpace returns how many more bytes fit on the disk of a directory.
	FreeSpace func(dir string) (uint64, error)
	Logger    hclog.Logger
	Metrics   *metrics.Registry
}

// Tiers is a broker's use of its object store.
type Tiers struct {
	config   Config
	troubles *troubles
	meters   *meters
	cache    *cache
	limiter  *rate.Limiter

	// The rest is set by Start.
	store     *store.Store
	names     names
	collector *collector
	working   sync.WaitGroup

	// These belong to the goroutine that sweeps.
	led       map[core.Key]*led
	sweeps    uint64
	swept     *catalog.View
	grown     uint64
	uploading int
	// paused keeps uploads from starting before then, after one has failed.
	paused    time.Time
	finished  chan *upload
	evictions chan []eviction
}

// New does no I/O.
func New(settings Config) *Tiers {
	t := &Tiers{config: settings, troubles: &troubles{logger: settings.Logger}}
	if settings.Objects == nil {
		return t
	}
	t.meters = newMeters(settings.Metrics)
	t.cache = newCache(&settings, t.meters, t.troubles)
	t.limiter = rate.NewLimiter(rate.Inf, 0)
	if settings.UploadRate != config.Unlimited {
		t.limiter = rate.NewLimiter(rate.Limit(settings.UploadRate), int(min(settings.UploadRate, uploadStep)))
	}
	t.led, t.finished, t.evictions = map[core.Key]*led{}, make(chan *upload, settings.Uploads), make(chan []eviction)
	return t
}

// Enabled says whether there is an object store.
func (t *Tiers) Enabled() bool { return t.config.Objects != nil }

// MaxSegmentSize returns the largest segment that suits the local budget, or 0 if there is none.
func (t *Tiers) MaxSegmentSize() int64 {
	if !t.Enabled() || t.config.LocalSize == config.Unlimited {
		return 0
	}
	return int64(max(t.config.LocalSize/segmentsPerBudget, minSegmentSize))
}

// Problems returns a line for each thing that needs an operator.
func (t *Tiers) Problems() []string { return t.troubles.list() }

// Start begins the background work. The object store must run until stop has
// returned, which also ends the cold reads.
func (t *Tiers) Start(opened *store.Store) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	t.store = opened
	if t.Enabled() {
		t.working.Go(func() { t.run(ctx) })
	} else {
		t.reportStranded()
		t.working.Go(func() { t.watchStranded(ctx) })
	}
	return func() {
		cancel()
		t.working.Wait()
		if t.Enabled() {
			t.cache.close()
		}
	}
}

func (t *Tiers) run(ctx context.Context) {
	id, err := t.store.ClusterID()
	for ; err != nil; id, err = t.store.ClusterID() {
		if !sleep(ctx, idleInterval) {
			return
		}
	}
	t.names, t.collector = names(id), newCollector(t)
	t.working.Go(func() { t.evictAsTold(ctx) })
	for ctx.Err() == nil {
		began, interval := time.Now(), idleInterval
		if growing := t.sweep(ctx); growing {
			interval = busyInterval
		}
		if t.sweeps == 1 {
			// Not sooner, so that each partition is either gone before its listing, or followed since.
			t.working.Go(func() { t.collector.run(ctx) })
		}
		t.pause(ctx, min(restFactor*time.Since(began), idleInterval), interval)
	}
}

// pause waits for at least rest, and then until an upload ends or interval is over.
func (t *Tiers) pause(ctx context.Context, rest, interval time.Duration) {
	next := time.NewTimer(interval)
	defer next.Stop()
	sleep(ctx, rest)
	select {
	case ended := <-t.finished:
		t.conclude(ended)
	case <-next.C:
	case <-ctx.Done():
	}
	for len(t.finished) > 0 {
		t.conclude(<-t.finished)
	}
}

// sleep says whether the time passed before ctx was done.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
