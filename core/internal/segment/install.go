package segment

import (
	"errors"
	"io"
	"path/filepath"

	"github.com/galgo-mq/galgo/internal/vfs"
)

// Install replaces the closed log in dir with another replica's: its
// checkpoint, and each segment that it lists, as fetch supplies it. The work is
// done in scratch, on the same disk, so a failure or a crash leaves the old
// log, no log, or the whole new one. Indexes are rebuilt, and records are
// verified, when they are first read.
func Install(disk vfs.FS, dir, scratch string, c *Checkpoint, fetch func(first uint64) (io.Reader, error)) error {
	staged, replaced := filepath.Join(scratch, "new"), filepath.Join(scratch, "old")
	if err := disk.Remove(scratch); err != nil {
		return err
	}
	if err := errors.Join(disk.Mkdir(scratch), disk.Mkdir(staged), disk.Mkdir(dir)); err != nil {
		return err
	}
	for i, after := range c.Segments {
		source, err := fetch(after.Index + 1)
		if err != nil {
			return err
		}
		if err := copyFile(disk, segmentPath(staged, after.Index+1, logSuffix), source, c.segmentEnd(i).Pos); err != nil {
			return err
		}
	}
	if err := writeCheckpoint(disk, staged, c); err != nil {
		return err
	}
	if err := disk.Rename(dir, replaced); err != nil {
		return err
	}
	if err := disk.Rename(staged, dir); err != nil {
		return err
	}
	if err := disk.SyncDir(filepath.Dir(dir)); err != nil {
		return err
	}
	return disk.Remove(scratch)
}

func copyFile(disk vfs.FS, path string, source io.Reader, size int64) error {
	target, err := disk.Create(path)
	if err != nil {
		return err
	}
	if _, err = io.CopyN(io.NewOffsetWriter(target, 0), source, size); err == nil {
		err = target.Sync()
	}
	return errors.Join(err, target.Close())
}
