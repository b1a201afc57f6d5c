package segment

import "github.com/galgo-mq/galgo/internal/vfs"

const (
	// smallSync is the most that a sync may carry and still be bound by the
	// disk's latency. A larger one would pay for writing its blocks twice.
	smallSync = 64 << 10
	// The most room that is made at once, by zeros and by allocation.
	maxZeroed    = 256 << 10
	maxAllocated = 16 << 20
	// minAllocated is the least that is worth a call.
	minAllocated = 1 << 20
	// ampleSpace is how much must be free for room to be made, so that room
	// never takes what a full disk keeps in reserve.
	ampleSpace = 1 << 30
	// ShortSpace is the free space below which room should be given back. It is
	// well under ampleSpace, so that this seldom leads straight to new room.
	ShortSpace = 256 << 20
)

var zeros [maxZeroed]byte

// room is space that is made ready past the end of the active file. A sync
// that overwrites zeros need not record a new size, and appends to
// allocated blocks are cheaper. It grows with what the file
// has taken since it became active, and is given back when that ends.
type room struct {
	run int64
	// unsynced counts the bytes since the last sync began, and lastSync those of that sync.
	unsynced, lastSync    int64
	zeroedTo, allocatedTo int64
}

// ExpectRollAt tells the log how large its segments get, so that it makes no room past that.
func (l *Log) ExpectRollAt(segmentSize int64) { l.rollAt = segmentSize }

// makeRoom follows the write of r. It only saves time, so it ignores failures.
func (l *Log) makeRoom(r *Record) {
	room, end := &l.room, l.end.Pos
	room.run += r.size()
	room.unsynced += r.size()
	switch {
	case !r.MustSync:
		if ahead := min(room.run, maxAllocated, l.rollAt-end); end >= room.allocatedTo && ahead >= minAllocated {
			if room.allocatedTo = end + ahead; l.hasAmpleSpace() {
				l.active.Allocate(end, ahead)
			}
		}
	case room.lastSync > 0 && max(room.lastSync, room.unsynced) <= smallSync:
		if ahead := min(4*room.run, maxZeroed, l.rollAt-end); end >= room.zeroedTo && ahead > 0 {
			if room.zeroedTo = end + ahead; l.hasAmpleSpace() {
				_, _ = l.active.WriteAt(zeros[:ahead], end)
			}
		}
	}
}

func (l *Log) hasAmpleSpace() bool {
	free, err := l.dir.store.FS.FreeSpace(l.dir.path)
	return err == nil && free >= ampleSpace
}

func (r *room) syncBegins() { r.lastSync, r.unsynced = r.unsynced, 0 }

// GiveBackRoom needs no sync, as zeros after the last record mean nothing.
func (l *Log) GiveBackRoom() {
	if max(l.room.zeroedTo, l.room.allocatedTo) > l.end.Pos {
		_ = l.active.Truncate(l.end.Pos)
	}
	l.room = room{}
}

// giveBackBlocks frees what a crash left allocated past the last record, which
// the file's size does not show. A failure only wastes them.
func (t *tail) giveBackBlocks(end place) {
	if end.Pos >= minAllocated {
		_ = t.withFile(end.first, func(file vfs.File, _ *window) error { return file.Truncate(end.Pos) })
	}
}
