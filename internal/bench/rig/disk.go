package rig

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"
)

// keptFiles is what a server may keep of deleted data: its catalog, its logs
// and files to use again.
const keptFiles = 256 << 20

// DiskUse returns the size of the files under dir.
func DiskUse(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() { // files come and go meanwhile
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

// AwaitRemoval waits because a broker removes a topic's files after it replies.
// It returns when dir has stopped shrinking, at about the size that it had
// before the topic, and the disk has nothing left to do.
func AwaitRemoval(ctx context.Context, dir string, sizeBefore int64) error {
	for start, size := time.Now(), DiskUse(dir); ; {
		if err := Rest(ctx, 50*time.Millisecond); err != nil {
			return err
		}
		previous := size
		if size = DiskUse(dir); size >= previous && size <= sizeBefore+keptFiles {
			return Flush(dir)
		}
		if time.Since(start) > time.Minute {
			return fmt.Errorf("a deleted topic is still in %s after a minute", dir)
		}
	}
}

// Rest waits for d, unless ctx ends first.
func Rest(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
