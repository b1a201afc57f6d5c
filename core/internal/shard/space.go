package shard

import (
	"sync/atomic"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/vfs"
)

const (
	// reserve is disk space that sends may not use, so that offsets, the
	// catalog, checkpoints and restarts still work on a full disk.
	reserve = 64 << 20
	// lastReserve is the part that stored offsets may not use either. Freeing
	// space takes some, for the record of a trim or a deletion.
	lastReserve = 16 << 20
	// maxAllowance is how much may be written before the disk is asked again.
	maxAllowance = 16 << 20
)

// Space keeps sends and stored offsets from filling the disk.
type Space struct {
	FS  vfs.FS
	Dir string

	allowance atomic.Int64
	// short says that the disk, when last asked, had no space to spare for room.
	short atomic.Bool
}

// take says whether a write of n bytes leaves keep, which is at most the reserve.
func (s *Space) take(n int, keep int64) bool {
	if s.allowance.Add(-int64(n)) >= 0 {
		return true
	}
	free, err := s.FS.FreeSpace(s.Dir)
	if err != nil {
		s.allowance.Store(maxAllowance)
		return true // the write itself will tell
	}
	s.short.Store(free < segment.ShortSpace)
	left := int64(min(free, 1<<62)) - int64(n)
	s.allowance.Store(min(left-reserve, maxAllowance))
	return left >= keep
}
