package segment

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/galgo-mq/galgo/internal/vfs"
)

// Replayer rebuilds the state that a log stands for.
type Replayer interface {
	// Restore is called first, with the checkpoint. A new log's is zero.
	Restore(c *Checkpoint) error
	// Replay is called with each later record and the mark after it. A batch's
	// Body is only its header, and no Body may be kept.
	Replay(r *Record, end Mark) error
}

// Recovery is what opening a log found worth telling.
type Recovery struct {
	Replayed int
	// TornTail says that an unfinished write was dropped from the end.
	TornTail bool
	Missing  Missing
}

// Missing is the sealed segments whose files were gone when a log was opened.
type Missing []missingFile

type missingFile struct {
	file *file
	next uint64
}

// Damage names those that have not been trimmed since. Any goroutine may call it.
func (m Missing) Damage() (damage []*Damage) {
	for _, missing := range m {
		if f := missing.file; !f.gone.Load() {
			damage = append(damage, &Damage{File: f.path(), From: f.after.Offset, To: missing.next, Reason: reasonMissing})
		}
	}
	return damage
}

// Open opens the log in dir, making the directory if need be. It drops a torn
// tail, and fails with a *Damage, changing nothing, if it cannot reach the end
// of what was synced. Everything that it replays is durable. The log starts at
// rest, and no sealed segment that the checkpoint covers is read.
func Open(store *Store, dir string, replayer Replayer) (*Log, Recovery, error) {
	var recovery Recovery
	if err := store.FS.Mkdir(dir); err != nil {
		return nil, recovery, err
	}
	checkpoint, err := readCheckpoint(store.FS, dir)
	if err != nil {
		return nil, recovery, err
	}
	t, err := findTail(store.FS, dir, checkpoint)
	if err != nil {
		return nil, recovery, err
	}
	l := &Log{dir: &directory{store: store, path: dir}, end: checkpoint.End, saved: checkpoint.End, terms: checkpoint.Terms}
	if recovery.TornTail, err = t.settle(l.dir); err != nil {
		return nil, recovery, err
	}

	if err := replayer.Restore(&checkpoint); err != nil {
		return nil, recovery, checkpointDamage(dir, err)
	}
	for i, after := range checkpoint.Segments {
		f, end := l.dir.newFile(after), checkpoint.segmentEnd(i)
		f.indexedTo = end.Pos
		l.files = append(l.files, f)
		if _, exists := slices.BinarySearch(t.firsts, f.first()); !exists {
			recovery.Missing = append(recovery.Missing, missingFile{f, end.Offset})
		}
	}
	_, err = t.walk(func(met *step) error {
		if met.before.Pos == 0 {
			l.files, l.end = append(l.files, l.dir.newFile(l.end)), l.end.rolled()
		}
		l.advance(&met.record)
		recovery.Replayed++
		return replayer.Replay(&met.record, l.end)
	})
	if err != nil {
		return nil, recovery, err
	}
	l.synced, l.foreign = l.end.Index, l.end.Index
	return l, recovery, nil
}

// IsEmpty says whether dir is missing, or holds a log that shows no sign of
// having had a record. It changes nothing.
func IsEmpty(disk vfs.FS, dir string) (bool, error) {
	checkpoint, err := readCheckpoint(disk, dir)
	if err != nil || checkpoint.End.Index > 0 {
		return false, err
	}
	t, err := findTail(disk, dir, checkpoint)
	if err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			return true, nil
		}
		return false, err
	}
	s, err := t.survey()
	return s.end.Index == 0 && s.proven == 0, err
}

// settle makes the tail whole and durable, and says whether it was torn.
func (t *tail) settle(dir *directory) (torn bool, err error) {
	if err := t.checkCovered(); err != nil {
		return false, err
	}
	s, err := t.survey()
	if err != nil {
		return false, err
	}
	if damage := t.damage(s); damage != nil {
		return false, damage
	}

	end, rewritten := s.end, []uint64(nil)
	if s.proven < end.Index {
		if end, rewritten, err = t.rewriteUnproven(s.proven); err != nil {
			return false, err
		}
	}
	torn = end != s.end || s.beyond.written
	if torn || s.beyond.leftovers {
		if err := t.cut(end); err != nil {
			return false, err
		}
	} else {
		t.giveBackBlocks(end)
	}
	for _, first := range rewritten {
		if err := t.withFile(first, func(file vfs.File, _ *window) error { return file.Sync() }); err != nil {
			return false, err
		}
	}
	trimmed := t.trimmed()
	// The last process may have died before it synced a new name.
	if end != t.start() || len(trimmed) > 0 {
		if err := dir.syncNames(); err != nil {
			return false, err
		}
	}
	for _, first := range trimmed {
		if err := removeSegment(t.disk, t.dir, first); err != nil {
			return false, err
		}
	}
	return torn, nil
}

// rewriteUnproven verifies the records that may not have been synced, and
// returns where the sound ones end. It writes them again, because after a
// failed sync they may be readable and yet never reach the disk.
func (t *tail) rewriteUnproven(proven uint64) (end place, files []uint64, err error) {
	end, err = t.walk(func(met *step) error {
		if met.record.Index <= proven {
			return nil
		}
		whole, err := met.window.whole(&met.record, met.before.Pos)
		if err != nil {
			return err
		}
		if !slices.Contains(files, met.before.first) {
			files = append(files, met.before.first)
		}
		_, err = met.file.WriteAt(whole, met.before.Pos)
		return err
	})
	return end, files, err
}

// cut durably removes everything after a place.
func (t *tail) cut(end place) error {
	for n := len(t.firsts); n > 0 && t.firsts[n-1] > end.Index; n-- {
		if err := discardSegment(t.disk, t.dir, t.firsts[n-1]); err != nil {
			return err
		}
		t.firsts = t.firsts[:n-1]
	}
	if err := t.disk.SyncDir(t.dir); err != nil || end.first == 0 {
		return err
	}
	return t.withFile(end.first, func(file vfs.File, _ *window) error { return cutFile(file, end.Pos) })
}

// trimmed returns the segments that the checkpoint gave up and a crash left behind.
func (t *tail) trimmed() []uint64 {
	if len(t.checkpoint.Segments) == 0 {
		return nil
	}
	n, _ := slices.BinarySearch(t.firsts, t.checkpoint.Segments[0].Index+1)
	return t.firsts[:n]
}
