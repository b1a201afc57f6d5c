package galgotest

import (
	"io/fs"
	"path/filepath"
	"testing"
	"time"
)

// DiskBytes returns the size of the files in the broker's data directory.
func (b *Broker) DiskBytes() (total int64) {
	// A file that cannot be read has just been removed.
	_ = filepath.WalkDir(b.DataDir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

// Until polls for a state of another process, which sends no event for it.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v in vain until %s", Patience, what)
		}
	}
}
