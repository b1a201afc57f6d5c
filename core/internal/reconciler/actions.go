package reconciler

import (
	"errors"
	"fmt"
	"time"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/core/internal/shard"
	"github.com/galgo-mq/galgo/internal/executor"
)

const (
	firstBackoff     = 500 * time.Millisecond
	maxBackoff       = 30 * time.Second
	progressInterval = 2 * time.Second
)

func (r *Reconciler) perform(actions []Action) {
	var forgotten []shard.Key
	for _, action := range actions {
		switch key := action.Spec.Key; action.Verb {
		case Build:
			r.Env.Executor.Go(executor.Build, func() { r.build(action.Spec) })
		case Retire:
			r.Owner(key).Retire(key)
		case Remove:
			r.Env.Executor.Go(executor.Tidy, func() { r.remove(key) })
		case Forget:
			forgotten = append(forgotten, key)
		}
	}
	if len(forgotten) > 0 {
		r.Forget(forgotten)
	}
}

func (r *Reconciler) build(spec shard.Spec) {
	key := spec.Key
	r.mu.Lock()
	stopped := r.stopped
	r.mu.Unlock()
	if stopped {
		r.update(func() { r.setPhase(key, Closed) })
		return
	}
	partition, err := r.open(spec)
	if err != nil {
		r.Owner(key).GiveUp(key)
		r.failed(key, "cannot open a partition; the others carry on", err)
		return
	}
	missing := partition.Missing()
	if r.hasPeers(key) {
		missing = nil // they are mended, or else the replicator reports them
	}
	// The phase changes first, as the shard may close the partition at once.
	r.update(func() {
		r.setPhase(key, Open)
		r.have[key] = Holding{Phase: Open}
		r.missing[key] = missing
		r.installing++
		r.reportProgress()
	})
	r.Owner(key).Install(partition)
	r.update(func() { r.installing-- })
}

func (r *Reconciler) open(spec shard.Spec) (*shard.Partition, error) {
	if err := r.takeReplacement(spec.Key); err != nil {
		return nil, err
	}
	r.markIfSole(spec)
	if r.hasPeers(spec.Key) {
		return r.openReplica(spec)
	}
	partition, err := shard.Open(r.Env, spec, r.Layout.Dir(spec.Key), r.Layout.Witness(spec.Key))
	if errors.Is(err, segment.ErrLost) {
		err = fmt.Errorf("%w: purge or delete its topic, or stop the broker and then restore it from a copy or run `galgo data repair`", err)
	}
	return partition, err
}

func (r *Reconciler) reportProgress() {
	now := r.Env.Clock.Now()
	if r.building > 0 && now.Sub(r.reportedAt) >= progressInterval {
		r.Env.Logger.Info("opening partitions", "left", r.building)
		r.reportedAt = now
	}
}

func (r *Reconciler) remove(key shard.Key) {
	disk := r.Env.Store.FS
	err := errors.Join(r.takeReplacement(key), r.unmarkSole(key), r.Layout.Witness(key).Remove(disk))
	if err == nil {
		err = disk.Remove(r.Layout.Dir(key))
	}
	if err == nil {
		err = disk.SyncDir(r.Layout.Partitions())
	}
	if err != nil {
		r.failed(key, "cannot remove a deleted partition", err)
		return
	}
	if r.Env.Replicator != nil {
		r.Env.Replicator.Removed(key)
	}
	r.update(func() {
		r.setPhase(key, Closed)
		delete(r.have, key)
		delete(r.missing, key)
	})
}

// failed notes a failure, to be tried again by a later pass.
func (r *Reconciler) failed(key shard.Key, what string, err error) {
	r.update(func() {
		r.setPhase(key, Closed)
		holding := r.have[key]
		if holding.Problem == nil || holding.Problem.Error() != err.Error() {
			r.Env.Logger.Error(what, "dir", r.Layout.Dir(key), "error", err)
		}
		holding.RetryAt = r.Env.Clock.Now().Add(min(firstBackoff<<min(holding.Failures, 16), maxBackoff))
		holding.Failures++
		holding.Problem = err
		r.have[key], r.changed = holding, true
	})
}

// PartitionClosed is told by a shard that it has let go of a partition.
func (r *Reconciler) PartitionClosed(key shard.Key, failure error) {
	r.update(func() {
		r.setPhase(key, Closed)
		r.changed = true
		if replacement, is := errors.AsType[shard.Replacement](failure); is {
			r.replacements[key] = replacement
		}
	})
	// Requests are parking for it. A removal can wait for the next pass, which
	// then takes all the partitions of a deleted topic together.
	if failure != nil {
		r.Wake()
	}
}
