package reconciler

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/core/internal/shard"
)

// listPartitions returns the partitions' directories, and fails if there are
// some and no catalog. It comes before the catalog is opened, which would drop
// a wholly garbled log as a torn tail.
func (r *Reconciler) listPartitions() ([]string, error) {
	disk, catalog := r.Env.Store.FS, r.Layout.Dir(shard.Key{})
	// A removal that the last process did not sync must not come undone later.
	if err := disk.SyncDir(r.Layout.Partitions()); err != nil {
		return nil, err
	}
	names, err := disk.List(r.Layout.Partitions())
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") })
	if err != nil || len(names) == 0 || r.hasPeers(shard.Key{}) {
		return names, err
	}
	if empty, err := segment.IsEmpty(disk, catalog); err != nil || !empty {
		return names, err
	}
	return nil, fmt.Errorf("the catalog in %s is missing or empty, but %s holds %d partitions: restore the catalog from a copy, or move the partitions away to start afresh; nothing was deleted",
		catalog, r.Layout.Partitions(), len(names))
}

// takeInventory finds what is on disk at the start. The data directory is
// locked, so from then on only the reconciler changes that.
//
// Unknown directories go before anything is served, as a catalog that was
// restored from an old copy would otherwise mint their names again. But a
// replicated catalog is only at its checkpoint now, and may yet name any partition.
func (r *Reconciler) takeInventory(names []string) error {
	disk := r.Env.Store.FS
	var err error
	if r.setAside, err = disk.List(r.Layout.Unknown()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	want := wantOf(r.Env.Catalog.Assignment())
	known := map[shard.Key]bool{}
	for _, spec := range want.Partitions {
		known[spec.Key] = true
	}
	if err := r.keepOnlyWitnessesOf(known); err != nil {
		return err
	}
	for _, key := range want.Tombstones {
		known[key] = true
	}
	r.have, r.missing = Have{}, map[shard.Key]segment.Missing{}
	for _, name := range names {
		if key, ok := ParseDirName(name); ok && (known[key] || r.Env.Replicator != nil) {
			r.have[key] = Holding{}
		} else if err := r.putAside(name); err != nil {
			return fmt.Errorf("setting aside %s, which the catalog does not know: %w", name, err)
		}
	}
	return nil
}

func (r *Reconciler) keepOnlyWitnessesOf(live map[shard.Key]bool) error {
	disk, dir := r.Env.Store.FS, r.Layout.Witnesses()
	if err := disk.Mkdir(dir); err != nil {
		return err
	}
	names, err := disk.List(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if key, ok := ParseDirName(name); ok && !live[key] && r.Env.Replicator == nil {
			if err := disk.Remove(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return disk.SyncDir(dir)
}

func (r *Reconciler) putAside(name string) error {
	disk, free := r.Env.Store.FS, name
	for n := 2; slices.Contains(r.setAside, free); n++ {
		free = fmt.Sprintf("%s.%d", name, n)
	}
	from, to := filepath.Join(r.Layout.Partitions(), name), filepath.Join(r.Layout.Unknown(), free)
	if err := disk.Mkdir(r.Layout.Unknown()); err != nil {
		return err
	}
	if err := disk.SyncDir(string(r.Layout)); err != nil {
		return err
	}
	if err := disk.Rename(from, to); err != nil {
		return err
	}
	r.setAside = append(r.setAside, free)
	r.Env.Logger.Warn("set aside a directory that the catalog does not know", "from", from, "to", to)
	return errors.Join(disk.SyncDir(r.Layout.Unknown()), disk.SyncDir(r.Layout.Partitions()))
}

// Problems returns a line for each thing that needs an operator.
func (r *Reconciler) Problems() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Every scrape asks, so only the few that matter are sorted.
	var suspects []shard.Key
	for key, has := range r.have {
		if has.Problem != nil || len(r.missing[key]) > 0 {
			suspects = append(suspects, key)
		}
	}
	slices.SortFunc(suspects, shard.CompareKeys)
	var problems []string
	for _, key := range suspects {
		if problem := r.have[key].Problem; problem != nil {
			problems = append(problems, fmt.Sprintf("%s is unavailable: %v", r.Layout.Dir(key), problem))
		} else if missing := r.missing[key].Damage(); len(missing) == 1 {
			problems = append(problems, missing[0].Error())
		} else if len(missing) > 1 {
			problems = append(problems, fmt.Sprintf("%v; the partition lacks %d more", missing[0], len(missing)-1))
		}
	}
	for _, name := range r.setAside {
		problems = append(problems, filepath.Join(r.Layout.Unknown(), name)+" was set aside, because the catalog does not know it")
	}
	return problems
}
