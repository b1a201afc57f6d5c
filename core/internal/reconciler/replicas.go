package reconciler

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/core/internal/shard"
)

// hasPeers says whether other nodes can refill a log.
func (r *Reconciler) hasPeers(key shard.Key) bool {
	return r.Env.Replicator != nil && r.Env.Replicator.HasPeers(key)
}

// markIfSole comes before every opening, which may be what meets the damage. So
// the mark needs no sync, and a full disk need not keep the partition closed.
func (r *Reconciler) markIfSole(spec shard.Spec) {
	if spec.Sole {
		_ = segment.Witness(r.Layout.SoleMark(spec.Key)).Leave(r.Env.Store.FS)
	}
}

func (r *Reconciler) unmarkSole(key shard.Key) error {
	if r.Env.Replicator == nil {
		return nil
	}
	return r.Env.Store.FS.Remove(r.Layout.SoleMark(key))
}

// openReplica opens a log that others hold too. It needs no witness, as its
// replicator knows what it had. One that is too damaged starts again empty.
func (r *Reconciler) openReplica(spec shard.Spec) (*shard.Partition, error) {
	dir := r.Layout.Dir(spec.Key)
	partition, err := shard.Open(r.Env, spec, dir, "")
	if _, damaged := errors.AsType[*segment.Damage](err); !damaged {
		return partition, err
	}
	kept, keepErr := r.keepDamaged(dir)
	if keepErr != nil {
		return nil, errors.Join(err, keepErr)
	}
	r.Env.Logger.Error("set a damaged replica aside; the others refill it", "kept_in", kept, "error", err)
	return shard.Open(r.Env, spec, dir, "")
}

func (r *Reconciler) keepDamaged(dir string) (string, error) {
	disk, keep := r.Env.Store.FS, r.Layout.Damaged()
	names, err := disk.List(keep)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	free := filepath.Base(dir)
	for n := 2; slices.Contains(names, free); n++ {
		free = fmt.Sprintf("%s.%d", filepath.Base(dir), n)
	}
	kept := filepath.Join(keep, free)
	if err := errors.Join(disk.Mkdir(keep), disk.SyncDir(string(r.Layout))); err != nil {
		return "", err
	}
	if err := disk.Rename(dir, kept); err != nil {
		return "", err
	}
	return kept, errors.Join(disk.SyncDir(keep), disk.SyncDir(filepath.Dir(dir)))
}

// takeReplacement swaps in what a state transfer has brought for a closed log.
// After a failure the log is whole or absent, and the transfer is made again.
func (r *Reconciler) takeReplacement(key shard.Key) error {
	r.mu.Lock()
	replacement, brought := r.replacements[key]
	delete(r.replacements, key)
	r.mu.Unlock()
	if !brought {
		return nil
	}
	defer replacement.Discard()
	return replacement.Swap(r.Layout.Dir(key))
}

// abandoned returns what is on disk and may go, though no tombstone names it.
// waiting says that there is more that may go later.
func (r *Reconciler) abandoned(want Want) (keys []shard.Key, waiting bool) {
	if r.Abandoned == nil {
		return nil, false
	}
	named := make(map[shard.Key]bool, len(want.Partitions))
	for _, spec := range want.Partitions {
		named[spec.Key] = true
	}
	for _, key := range want.Tombstones {
		named[key] = true
	}
	r.mu.Lock()
	for key := range r.have {
		if !named[key] {
			keys = append(keys, key)
		}
	}
	r.mu.Unlock()
	slices.SortFunc(keys, shard.CompareKeys)
	waiting = len(keys) > 0
	return slices.DeleteFunc(keys, func(key shard.Key) bool { return !r.Abandoned(key) }), waiting
}
