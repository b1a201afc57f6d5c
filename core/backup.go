package core

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/galgo-mq/galgo/core/internal/reconciler"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/core/internal/shard"
	"github.com/galgo-mq/galgo/internal/vfs"
)

// What a log is copied with. Each is described where it is declared.
type (
	Export  = shard.Export
	Prefix  = shard.Prefix
	Excerpt = segment.Excerpt
	Point   = segment.Point
)

// CheckpointName is that of the file in a log's directory.
const CheckpointName = segment.CheckpointName

// DecodePrefix reads an Export's checkpoint, or one that a Prefix encoded.
func DecodePrefix(checkpoint []byte) (*Prefix, error) { return shard.DecodePrefix(checkpoint) }

// CreateOffline locks an empty directory, for the caller to put partitions in.
// No broker starts on it before [Offline.Finish].
func CreateOffline(disk vfs.FS, dir string) (*Offline, error) {
	lock, err := lockDataDir(disk, dir)
	if err != nil {
		return nil, err
	}
	o := &Offline{disk: disk, layout: reconciler.Layout(dir), lock: lock}
	// Whoever had the lock a moment ago may have left data.
	if err := checkFormat(disk, dir); !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Join(fmt.Errorf("%s is a data directory already", dir), o.Close())
	}
	if err = vfs.ReplaceFile(disk, filepath.Join(dir, formatFile), []byte(unfinished)); err == nil {
		err = disk.Mkdir(o.layout.Partitions())
	}
	if err != nil {
		return nil, errors.Join(err, o.Discard(), o.Close())
	}
	return o, nil
}

// Finish adds a catalog, which is a snapshot at a position, and so makes the
// directory whole. Each partition's directory must be durable.
func (o *Offline) Finish(position uint64, snapshot []byte) error {
	dir, catalog := string(o.layout), o.Dir(Key{})
	if err := errors.Join(o.disk.Mkdir(catalog), o.disk.SyncDir(o.layout.Partitions()), o.disk.SyncDir(dir)); err != nil {
		return err
	}
	if err := vfs.ReplaceFile(o.disk, filepath.Join(catalog, CheckpointName), shard.CatalogCheckpoint(position, snapshot)); err != nil {
		return err
	}
	return vfs.ReplaceFile(o.disk, filepath.Join(dir, formatFile), fmt.Appendf(nil, formatPattern, format))
}

// Discard removes all that was made since [CreateOffline]. The format file goes
// after the data, so that no broker starts on a part of it.
func (o *Offline) Discard() error {
	in := func(name string) string { return filepath.Join(string(o.layout), name) }
	for _, path := range []string{o.Dir(Key{}), o.layout.Partitions(), in(formatFile + ".tmp"), in(formatFile), in(lockFile)} {
		if err := o.disk.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
