package core

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/galgo-mq/galgo/core/internal/reconciler"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/core/internal/shard"
	"github.com/galgo-mq/galgo/internal/vfs"
)

// What a stopped broker's directory is described in.
type (
	Audit   = segment.Audit
	Finding = segment.Finding
	Record  = segment.Record
	Detail  = shard.Detail
)

// The kinds of record whose bodies a Detail does not describe.
const (
	KindBatch   = segment.KindBatch
	KindCommand = segment.KindCommand
	KindGap     = segment.KindGap
)

// Describe returns the fields of a record's body.
func Describe(r *Record) ([]Detail, error) { return shard.Describe(r) }

// Offline is the locked data directory of a broker that is not running.
type Offline struct {
	disk   vfs.FS
	layout reconciler.Layout
	lock   io.Closer
}

// OpenOffline locks an existing data directory.
func OpenOffline(disk vfs.FS, dir string) (*Offline, error) {
	// The format comes first, so that a wrong directory gains no lock file.
	if err := checkFormat(disk, dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a data directory, as it has no %s file: name one with --data-dir", dir, formatFile)
	} else if err != nil {
		return nil, err
	}
	lock, err := disk.Lock(filepath.Join(dir, lockFile))
	if errors.Is(err, vfs.ErrLocked) {
		return nil, fmt.Errorf("data directory %s is %w: stop the broker, or the `galgo data` command, that uses it", dir, err)
	}
	if err != nil {
		return nil, err
	}
	return &Offline{disk: disk, layout: reconciler.Layout(dir), lock: lock}, nil
}

// IsDataDir says whether dir is a broker's own directory.
func IsDataDir(disk vfs.FS, dir string) bool { return holds(disk, dir, formatFile) }

// IsNodeDir says whether dir is that of a node of a cluster.
func IsNodeDir(disk vfs.FS, dir string) bool {
	return holds(disk, dir, formatFile, filepath.Base(reconciler.Layout(dir).Cluster()))
}

func holds(disk vfs.FS, dir string, wanted ...string) bool {
	names, _ := disk.List(dir)
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) })
}

// Close unlocks the directory.
func (o *Offline) Close() error { return o.lock.Close() }

// Dir returns the directory of a log.
func (o *Offline) Dir(key Key) string { return o.layout.Dir(key) }

// Originals returns where a repair keeps the files that it replaces.
func (o *Offline) Originals() string { return o.layout.Damaged() }

// Logs returns the catalog's key, which is zero, and then those of the
// partitions that are on disk or should be, in order.
func (o *Offline) Logs() ([]Key, error) {
	keys := []Key{{}}
	for _, dir := range []string{o.layout.Partitions(), o.layout.Witnesses()} {
		names, err := o.disk.List(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, name := range names {
			if key, ok := reconciler.ParseDirName(name); ok {
				keys = append(keys, key)
			}
		}
	}
	slices.SortFunc(keys, shard.CompareKeys)
	return slices.Compact(keys), nil
}

func (o *Offline) inspection(key Key) segment.Inspection {
	return segment.Inspection{
		FS: o.disk, Dir: o.Dir(key), Witness: o.layout.Witness(key),
		CheckState: shard.CheckState, StateFrom: shard.StateFrom, Commands: key == Key{},
	}
}

// Verify reads all of a log, and changes nothing. It fails only if the disk does.
func (o *Offline) Verify(key Key) (*Audit, error) {
	if key != (Key{}) {
		return segment.Inspect(o.inspection(key))
	}
	audit := &Audit{}
	_, err := o.disk.List(o.Dir(key))
	if !errors.Is(err, fs.ErrNotExist) {
		if audit, err = segment.Inspect(o.inspection(key)); err != nil || audit.Records > 0 || audit.Damaged() {
			return audit, err
		}
		// A restored catalog is only a checkpoint.
		if empty, err := segment.IsEmpty(o.disk, o.Dir(key)); err != nil || !empty {
			return audit, err
		}
	}
	logs, err := o.Logs()
	if len(logs) > 1 {
		audit.Findings = []Finding{{Damage: Damage{File: o.Dir(key), Reason: "the catalog is missing or empty, but there are partitions"}}}
		audit.Unrepairable = "nothing of it is left"
	}
	return audit, err
}

// Dump reads a log in order, from the segment that holds an offset on. Each
// record is verified, and its Body is valid only during the call.
func (o *Offline) Dump(key Key, from uint64, onRecord func(file string, pos int64, r *Record) error, onFinding func(Finding) error) error {
	in := o.inspection(key)
	in.SkipBelow, in.OnRecord, in.OnFinding = from, onRecord, onFinding
	_, err := segment.Inspect(in)
	return err
}

// IsReplica says whether other nodes may hold a log too. Such a one must not be
// repaired, as its gap would take the place of records that they have.
func (o *Offline) IsReplica(key Key) bool {
	_, unmarked := vfs.ReadFile(o.disk, o.layout.SoleMark(key), 1)
	return unmarked != nil && IsNodeDir(o.disk, string(o.layout))
}

// Repair does what the findings of Verify announce.
func (o *Offline) Repair(audit *Audit) error { return audit.Repair(o.keep) }

// keep durably copies a log's file, if it exists, to a directory of the log's
// name under Originals. It never overwrites an earlier original.
func (o *Offline) keep(path string) error {
	original, err := o.disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer original.Close()
	dir := filepath.Join(o.Originals(), filepath.Base(filepath.Dir(path)))
	for _, needed := range []string{o.Originals(), dir} {
		if err := o.disk.Mkdir(needed); err != nil {
			return err
		}
		if err := o.disk.SyncDir(filepath.Dir(needed)); err != nil {
			return err
		}
	}
	name := filepath.Join(dir, filepath.Base(path))
	for n, target := 2, name; ; n, target = n+1, fmt.Sprintf("%s.%d", name, n) {
		switch same, err := o.isCopy(target, original); {
		case errors.Is(err, fs.ErrNotExist):
			return o.copyTo(target, original)
		case err != nil:
			return err
		case same:
			return o.disk.SyncDir(dir) // an interrupted repair may not have
		}
	}
}

func (o *Offline) isCopy(path string, original vfs.File) (bool, error) {
	earlier, err := o.disk.Open(path)
	if err != nil {
		return false, err
	}
	defer earlier.Close()
	return vfs.SameContent(earlier, original)
}

func (o *Offline) copyTo(path string, original vfs.File) error {
	size, err := original.Size()
	if err != nil {
		return err
	}
	return vfs.ReplaceFileWith(o.disk, path, func(draft vfs.File) error { return vfs.CopyRange(draft, original, 0, size) })
}
