package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Sync skips the file's times, which would cost a second write.
func (f osFile) Sync() error {
	f.allocateBacklog()
	for {
		err := unix.Fdatasync(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &os.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}

// largeBacklog is more than a disk takes in without a queue.
const largeBacklog = 8 << 20

// allocateBacklog gives a large unsynced tail its blocks in one go. Left to the
// sync, ext4 looks for them bit by bit, and reads its bitmaps from behind the
// data that it has just queued, under a lock that every append needs. If this
// fails, the sync still does it.
func (f osFile) allocateBacklog() {
	var stat unix.Stat_t
	if unix.Fstat(int(f.Fd()), &stat) != nil {
		return
	}
	if from := f.syncedSize.Swap(stat.Size); stat.Size-from >= largeBacklog {
		_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, from, stat.Size-from)
	}
}
