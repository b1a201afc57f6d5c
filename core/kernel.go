// Package core is the front of Galgo's kernel: shards, router, reconciler,
// dedup and the segment engine. It knows no sockets, users, names or dialects.
//
// It is for the broker's use, and no part of Galgo's stable API: a kernel can
// be made only from internal types.
//
// The kernel starts no goroutine and never waits. A request is answered through
// its callback, inside its shard, and background work goes to the executor.
package core

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/core/internal/reconciler"
	"github.com/galgo-mq/galgo/core/internal/router"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/core/internal/shard"
	"github.com/galgo-mq/galgo/internal/clock"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/handlecache"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/vfs"
)

// Config is what a kernel is made from.
type Config struct {
	// The four seams that a simulator replaces. The caller closes the cache,
	// after the kernel.
	FS       vfs.FS
	Clock    clock.Clock
	Executor executor.Executor
	Cache    handlecache.Cache

	// Dir is the data directory. Its parent must exist.
	Dir    string
	Shards int
	// Descriptors bounds the open segment files. It should be well above the
	// cache's capacity, or cached files crowd out the active ones.
	Descriptors int
	// MaxSegmentSize, unless 0, seals any log's segments that early.
	MaxSegmentSize int64
	Logger         hclog.Logger
	// OnSync, unless nil, is told how long each sync of a log took.
	OnSync func(time.Duration)

	Catalog Catalog
	// Forget is told of tombstones whose data is gone, about once a second until
	// the catalog drops them. It must not block.
	Forget func([]Key)
	// Replicator is nil on a single node.
	Replicator replication.Replicator
	// Abandoned is for a cluster, whose tombstones do not wait for every node. It
	// says that a partition which the catalog does not name here may be deleted.
	Abandoned func(Key) bool
}

// Kernel is safe for concurrent use.
type Kernel struct {
	env    *shard.Env
	lock   io.Closer
	router *router.Router
	// shards ends with the catalog's own, so that no send delays a login.
	shards     []*shard.Shard
	reconciler *reconciler.Reconciler
}

// Open locks the data directory and replays the catalog. The partitions are
// opened in the background, and requests wait for theirs.
func Open(config Config) (*Kernel, error) {
	lock, err := prepareDataDir(config.FS, config.Dir)
	if err != nil {
		return nil, err
	}
	layout := reconciler.Layout(config.Dir)
	if err := joinOrStandAlone(config.FS, layout, config.Replicator); err != nil {
		lock.Close()
		return nil, err
	}
	env := &shard.Env{
		Incoming:   layout.Incoming(),
		Store:      &segment.Store{FS: config.FS, Cache: config.Cache, Descriptors: int64(config.Descriptors)},
		Clock:      config.Clock,
		Executor:   config.Executor,
		Logger:     config.Logger,
		Catalog:    config.Catalog,
		Replicator: config.Replicator,
		Space:      shard.Space{FS: config.FS, Dir: config.Dir},

		MaxSegmentSize: config.MaxSegmentSize,
		OnSync:         config.OnSync,
	}
	k := &Kernel{env: env, lock: lock, router: router.New(config.Shards)}
	for range config.Shards + 1 {
		k.shards = append(k.shards, shard.New(env))
	}
	k.reconciler = &reconciler.Reconciler{
		Env:    env,
		Layout: layout,
		Router: k.router,
		Owner:  k.owner,
		Forget: config.Forget,

		Abandoned: config.Abandoned,
	}
	env.CatalogChanged, env.Closed = k.reconciler.Wake, k.reconciler.PartitionClosed
	if err := k.reconciler.Start(); err != nil {
		k.unlock(func() {})
		return nil, explainDamage(err, config.Dir)
	}
	return k, nil
}

func (k *Kernel) owner(key Key) *shard.Shard {
	if key == (Key{}) {
		return k.shards[len(k.shards)-1]
	}
	return k.shards[router.Owner(key, len(k.shards)-1)]
}

// Submit brings a request to its partition. If the owner is idle, the request
// runs on the caller's goroutine. Requests that are submitted one after another
// to one partition run in that order.
func (k *Kernel) Submit(request Request) {
	if key := request.Target(); key != (Key{}) {
		k.shards[k.router.Route(key)].Submit(request)
	} else {
		k.owner(key).Submit(request)
	}
}

// Fence calls done once no incarnation that the catalog has moved on from can
// acknowledge anything more.
func (k *Kernel) Fence(done func()) {
	var left atomic.Int64
	left.Store(int64(len(k.shards)))
	for _, s := range k.shards {
		s.Fence(func() {
			if left.Add(-1) == 0 {
				done()
			}
		})
	}
}

// WhenBuilt calls done once no partition is being opened.
func (k *Kernel) WhenBuilt(done func()) { k.reconciler.WhenBuilt(done) }

// Problems returns a line for each thing that needs an operator.
func (k *Kernel) Problems() []string { return k.reconciler.Problems() }

// Close refuses further requests, answers the admitted ones, saves every
// partition, unlocks the data directory, and then calls done. Call it once.
func (k *Kernel) Close(done func()) {
	k.reconciler.Stop(func() { k.unlock(done) })
	for _, s := range k.shards {
		s.Stop()
	}
}

func (k *Kernel) unlock(done func()) {
	unlock := func() {
		k.lock.Close()
		done()
	}
	if k.env.Replicator == nil {
		unlock()
	} else {
		k.env.Replicator.Close(unlock)
	}
}
