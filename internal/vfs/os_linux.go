package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Sync skips the file's times, which would cost a second write.
func (f osFile) Sync() error {
	for {
		err := fdatasync(f.Fd())
		if err == 0 {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &os.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}

// Allocate also spares a sync the search for blocks, which ext4 makes under a
// lock that every append needs.
func (f osFile) Allocate(pos, length int64) {
	_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, pos, length)
}
