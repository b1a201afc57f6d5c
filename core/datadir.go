package core

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/galgo-mq/galgo/core/internal/reconciler"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/vfs"
)

const (
	// format is the version of everything in a data directory.
	format        = 1
	formatFile    = "FORMAT"
	formatPattern = "galgo data format %d\n"
	lockFile      = "LOCK"
	// unfinished stands in the format file until a restore is over.
	unfinished = "galgo restore is not finished\n"
)

// prepareDataDir locks a data directory, making it if need be.
func prepareDataDir(disk vfs.FS, dir string) (io.Closer, error) {
	if err := disk.Mkdir(dir); err != nil {
		return nil, unwritable(dir, err)
	}
	lock, err := lockDataDir(disk, dir)
	if err != nil {
		return nil, err
	}
	if err = checkFormat(disk, dir); errors.Is(err, fs.ErrNotExist) {
		err = initDataDir(disk, dir)
	}
	if err == nil {
		err = unwritable(dir, makeSubdirectories(disk, dir))
	}
	if err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}

func makeSubdirectories(disk vfs.FS, dir string) error {
	// The first sync is for a format file that the last process did not sync.
	if err := disk.SyncDir(dir); err != nil {
		return err
	}
	if err := disk.Mkdir(reconciler.Layout(dir).Partitions()); err != nil {
		return err
	}
	return disk.SyncDir(dir)
}

func lockDataDir(disk vfs.FS, dir string) (io.Closer, error) {
	lock, err := disk.Lock(filepath.Join(dir, lockFile))
	if errors.Is(err, vfs.ErrLocked) {
		return nil, fmt.Errorf("data directory %s is %w: stop the broker that uses it, or choose another with --data-dir", dir, err)
	}
	return lock, unwritable(dir, err)
}

func unwritable(dir string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write to data directory %s (%w): fix its permissions, or choose another with --data-dir", dir, err)
}

func checkFormat(disk vfs.FS, dir string) error {
	path := filepath.Join(dir, formatFile)
	text, err := vfs.ReadFile(disk, path, 1<<10)
	if err != nil {
		return err
	}
	if string(text) == unfinished {
		return fmt.Errorf("data directory %s is from a `galgo restore` that has not finished: if that was interrupted, delete the directory and run it again", dir)
	}
	var found int
	if _, err := fmt.Sscanf(string(text), formatPattern, &found); err != nil || found < 1 {
		return fmt.Errorf("%s does not name a format: restore it from a copy, or choose another directory with --data-dir", path)
	}
	if found > format {
		return fmt.Errorf("data directory %s has format %d, and this Galgo reads up to format %d: run a newer Galgo, or choose another directory with --data-dir", dir, found, format)
	}
	return nil
}

func initDataDir(disk vfs.FS, dir string) error {
	names, err := disk.List(dir)
	if err != nil {
		return err
	}
	if layout := reconciler.Layout(dir); slices.Contains(names, filepath.Base(layout.Dir(Key{}))) || slices.Contains(names, filepath.Base(layout.Partitions())) {
		return fmt.Errorf("data directory %s holds data but no %s file: restore that from a copy, or choose another directory with --data-dir", dir, formatFile)
	}
	// The parent may be one that this user can enter and not read.
	if err := disk.SyncDir(filepath.Dir(dir)); err != nil && !errors.Is(err, fs.ErrPermission) {
		return unwritable(dir, err)
	}
	return unwritable(dir, vfs.ReplaceFile(disk, filepath.Join(dir, formatFile), fmt.Appendf(nil, formatPattern, format)))
}

// joinOrStandAlone opens the replicator, if there is one. A replica's log means
// something else than a single node's, whose every record is committed.
func joinOrStandAlone(disk vfs.FS, layout reconciler.Layout, replicator replication.Replicator) error {
	dir := string(layout)
	names, err := disk.List(dir)
	if err != nil {
		return err
	}
	clustered := slices.Contains(names, filepath.Base(layout.Cluster()))
	switch {
	case replicator == nil && clustered:
		return fmt.Errorf("data directory %s is that of a node of a cluster: use the cluster's configuration, or choose another with --data-dir", dir)
	case replicator == nil:
		return nil
	case !clustered && slices.Contains(names, filepath.Base(layout.Dir(Key{}))):
		return fmt.Errorf("data directory %s is that of a single broker, and cannot join a cluster: choose another with --data-dir", dir)
	}
	if err := errors.Join(disk.Remove(layout.Incoming()), disk.Mkdir(layout.Cluster()), disk.SyncDir(dir)); err != nil {
		return unwritable(dir, err)
	}
	return replicator.Open(layout.Cluster())
}

func explainDamage(err error, dir string) error {
	if _, is := errors.AsType[*Damage](err); is {
		return fmt.Errorf("%w; nothing was deleted: run `galgo data verify --data-dir %s`", err, dir)
	}
	return err
}
