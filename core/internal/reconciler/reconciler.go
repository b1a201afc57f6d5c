// Package reconciler makes what is on disk, and in the shards, match the
// committed catalog.
//
// Creating a topic returns when the catalog commits, so a send can beat its
// partition into existence. It then parks at the owner, and the build releases
// it. A topic that is deleted and created again has a new incarnation, and so
// other keys and other directories: the old partitions are retired and removed
// while the new ones are built, and a request for one can never reach the other.
//
// Every pass plans afresh from the catalog, and one comes each second, so a
// lost wake-up, row or build is mended by the next. The reconciler owns its
// record of what the node has, under one mutex that it never holds while it
// calls a shard or the disk.
package reconciler

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/core/internal/router"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/core/internal/shard"
	"github.com/galgo-mq/galgo/internal/clock"
	"github.com/galgo-mq/galgo/internal/executor"
)

const (
	passInterval       = time.Second
	catalogSegmentSize = 4 << 20
)

var catalogSpec = shard.Spec{SegmentSize: catalogSegmentSize}

// Reconciler is set up through its fields, and then started.
type Reconciler struct {
	Env    *shard.Env
	Layout Layout
	Router *router.Router
	// Owner returns the shard that owns a key.
	Owner func(shard.Key) *shard.Shard
	// Forget is told of tombstones whose data is gone, at each pass until the
	// catalog drops them. It must not block.
	Forget func([]shard.Key)
	// Abandoned, unless nil, says that a partition which the catalog does not
	// name for this node may be deleted.
	Abandoned func(shard.Key) bool

	// Plans counts the passes that had something to look at.
	Plans atomic.Uint64

	mu   sync.Mutex
	have Have
	// missing holds what the last build of each partition did not find.
	missing map[shard.Key]segment.Missing
	// replacements holds the state transfers that wait for their log's next build.
	replacements map[shard.Key]shard.Replacement
	// active counts the partitions that are not Closed, and building those being built.
	active, building int
	// installing counts the Open ones that are still on the way to their shards.
	installing int
	// changed means that the next pass must plan, whatever the catalog says.
	changed        bool
	passing, again bool
	timer          clock.Timer
	stopped        bool
	whenBuilt      []func()
	whenStopped    func()
	setAside       []string
	reportedAt     time.Time

	// What the last plan was made from. Only a pass touches these.
	revision, table uint64
}

// Start opens the catalog, sets aside the directories that it does not know,
// and starts to build its partitions.
func (r *Reconciler) Start() error {
	names, err := r.listPartitions()
	if err != nil {
		return err
	}
	r.replacements = map[shard.Key]shard.Replacement{}
	catalog, err := r.open(catalogSpec)
	if err != nil {
		return err
	}
	if err := r.takeInventory(names); err != nil {
		return err
	}
	r.have[shard.Key{}], r.active = Holding{Phase: Open}, 1
	r.changed, r.passing, r.reportedAt = true, true, r.Env.Clock.Now()
	r.Owner(shard.Key{}).Install(catalog)
	r.run()
	r.tick()
	return nil
}

func (r *Reconciler) tick() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stopped {
		r.timer = r.Env.Clock.AfterFunc(passInterval, func() {
			r.Wake()
			r.tick()
		})
	}
}

// Wake asks for a pass soon.
func (r *Reconciler) Wake() {
	r.mu.Lock()
	start := !r.passing && !r.stopped
	r.passing, r.again = r.passing || start, !start
	r.mu.Unlock()
	if start {
		r.Env.Executor.Go(executor.Reconcile, r.run)
	}
}

func (r *Reconciler) run() {
	for again := true; again; {
		r.pass()
		r.mu.Lock()
		again = r.again && !r.stopped
		r.passing, r.again = again, false
		r.mu.Unlock()
	}
}

func (r *Reconciler) pass() {
	assignment := r.Env.Catalog.Assignment()
	republish := assignment.Revision() != r.revision || r.Router.Version() != r.table || r.table == 0
	r.mu.Lock()
	changed := r.changed
	r.mu.Unlock()
	if !changed && !republish {
		return
	}
	r.Plans.Add(1)
	want := wantOf(assignment)
	if republish {
		keys := make([]shard.Key, len(want.Partitions))
		for i, spec := range want.Partitions {
			keys[i] = spec.Key
		}
		r.revision, r.table = assignment.Revision(), r.Router.Publish(keys)
	}
	var leftovers bool
	want.Abandoned, leftovers = r.abandoned(want)
	r.perform(r.begin(want, leftovers))
}

func wantOf(assignment shard.Assignment) Want {
	return Want{
		Partitions: slices.AppendSeq([]shard.Spec{catalogSpec}, assignment.Partitions()),
		Tombstones: slices.Collect(assignment.Tombstones()),
	}
}

// begin plans, and notes the work as under way.
func (r *Reconciler) begin(want Want, leftovers bool) []Action {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return nil
	}
	actions := Plan(want, r.have, r.Env.Clock.Now())
	for _, action := range actions {
		switch action.Verb {
		case Build:
			r.setPhase(action.Spec.Key, Building)
		case Remove:
			r.setPhase(action.Spec.Key, Removing)
		}
	}
	// Keep planning while anything waits for its next try, or for the catalog.
	r.changed = leftovers || len(want.Tombstones) > 0
	for _, holding := range r.have {
		r.changed = r.changed || holding.Problem != nil
	}
	return actions
}

// WhenBuilt calls done once no build is under way. A request that done submits
// finds the partitions that were being built.
func (r *Reconciler) WhenBuilt(done func()) {
	r.update(func() { r.whenBuilt = append(r.whenBuilt, done) })
}

// Stop ends the passes, and calls done once every partition is closed. The
// caller stops the shards.
func (r *Reconciler) Stop(done func()) {
	r.update(func() {
		r.stopped, r.whenStopped = true, done
		r.timer.Stop()
	})
}

// update changes the reconciler's state, and then calls whoever waited for that.
func (r *Reconciler) update(change func()) {
	var due []func()
	r.mu.Lock()
	change()
	if r.building+r.installing == 0 {
		due, r.whenBuilt = r.whenBuilt, nil
	}
	if r.active == 0 && r.whenStopped != nil {
		due, r.whenStopped = append(due, r.whenStopped), nil
	}
	r.mu.Unlock()
	for _, done := range due {
		done()
	}
}

func (r *Reconciler) setPhase(key shard.Key, phase Phase) {
	holding := r.have[key]
	r.count(holding.Phase, -1)
	r.count(phase, +1)
	holding.Phase = phase
	r.have[key] = holding
}

func (r *Reconciler) count(phase Phase, delta int) {
	if phase != Closed {
		r.active += delta
	}
	if phase == Building {
		r.building += delta
	}
}
