package segment

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/galgo-mq/galgo/internal/vfs"
)

// ErrLost means that a log has a witness, and nothing else.
var ErrLost = errors.New("the log had records, and none is left")

// Witness is the path of an empty file, outside a log's directory, which says
// that the log has had a durable record. It tells a log that was lost from one
// that is new. The zero Witness says nothing.
type Witness string

// Leave makes the witness, unless it is there. It is not synced: if a power cut
// drops it, the next opening of the log leaves it again.
func (w Witness) Leave(disk vfs.FS) error {
	if exists, err := w.exists(disk); w == "" || exists || err != nil {
		return err
	}
	return vfs.WriteFile(disk, string(w), nil)
}

// Remove durably removes the witness.
func (w Witness) Remove(disk vfs.FS) error {
	if err := disk.Remove(string(w)); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(string(w)))
}

// Check returns ErrLost if the witness is there, and the log in dir is missing
// or empty. It changes nothing.
func (w Witness) Check(disk vfs.FS, dir string) error {
	if exists, err := w.exists(disk); !exists {
		return err
	}
	// This spares most logs a second reading.
	if names, err := disk.List(dir); err == nil && slices.Contains(names, CheckpointName) {
		return nil
	}
	if empty, err := IsEmpty(disk, dir); err != nil || !empty {
		return err
	}
	return ErrLost
}

func (w Witness) exists(disk vfs.FS) (bool, error) {
	if w == "" {
		return false, nil
	}
	file, err := disk.Open(string(w))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return true, file.Close()
}
