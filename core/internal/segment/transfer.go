package segment

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/galgo-mq/galgo/internal/vfs"
)

// FirstIndex returns that of the oldest local record, or of the next if there is none.
func (l *Log) FirstIndex() uint64 {
	if len(l.files) == 0 {
		return l.end.Index + 1
	}
	return l.files[0].first()
}

// Export returns a checkpoint of the state at an applied mark, for another replica.
func (l *Log) Export(applied Mark, state []Section) *Checkpoint {
	c := &Checkpoint{End: applied, Terms: slices.Clone(l.terms[:countTermsUpTo(l.terms, applied.Index)]), State: state}
	for _, f := range l.filesUpTo(applied) {
		c.Segments = append(c.Segments, f.after)
	}
	return c
}

// Filler writes another replica's records into segment files. Replicas cut their
// segments alike, so each record has the same place in all. It holds no
// descriptor between calls.
type Filler struct {
	disk vfs.FS
	dir  string
	// left lists the segments that are not done, and at is the place in the first.
	left Checkpoint
	at   Point
	// whole is the checkpoint to write at the end, and nil for a mend.
	whole *Checkpoint
	// mended is the file that a mend is for.
	mended *file
}

// Import returns a Filler that makes dir the log of a checkpoint, for Swap.
func Import(disk vfs.FS, dir string, c *Checkpoint) *Filler {
	f := &Filler{disk: disk, dir: dir, left: *c, whole: c}
	f.rewind()
	return f
}

// Mend returns a Filler for the unsound records, up to an applied mark, of the
// segment that is damaged. It is nil if the log has no such segment.
func (l *Log) Mend(applied Mark, damage *Damage) *Filler {
	view := l.View(applied)
	i := slices.IndexFunc(view.files, func(f *file) bool { return f.path() == damage.File })
	if i < 0 {
		return nil
	}
	f := &Filler{disk: l.dir.store.FS, dir: l.dir.path, mended: view.files[i]}
	f.left = Checkpoint{Segments: []Mark{f.mended.after}, End: Mark{Point: view.endOf(i)}}
	f.rewind()
	return f
}

func (f *Filler) rewind() {
	if len(f.left.Segments) > 0 {
		f.at = f.left.Segments[0].rolled().Point
	}
}

// Put takes encoded records in order, verifies every byte of those that it
// lacks, and returns the index that it wants next. That is 0 once all is durable.
func (f *Filler) Put(records [][]byte) (want uint64, err error) {
	if f.whole != nil {
		if err := errors.Join(f.disk.Mkdir(filepath.Dir(f.dir)), f.disk.Mkdir(f.dir)); err != nil {
			return 0, err
		}
	} else if f.mended.gone.Load() || f.mended.dir.closed.Load() {
		return 0, nil
	}
	for len(f.left.Segments) > 0 {
		end := f.left.segmentEnd(0).Point
		if records, err = f.fillSegment(records, end); err != nil {
			return 0, err
		}
		if f.at.Index < end.Index {
			return f.at.Index + 1, nil
		}
		f.left.Segments = f.left.Segments[1:]
		f.rewind()
	}
	if f.whole != nil {
		return 0, writeCheckpoint(f.disk, f.dir, f.whole)
	}
	return 0, f.disk.SyncDir(f.dir)
}

// fillSegment returns the records that it did not get to.
func (f *Filler) fillSegment(records [][]byte, end Point) (rest [][]byte, err error) {
	path := segmentPath(f.dir, f.left.Segments[0].Index+1, logSuffix)
	target, err := f.disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		target, err = f.disk.Create(path)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, target.Close()) }()

	h := &handle{File: target}
	for {
		if err := f.passSound(target, end); err != nil {
			return nil, err
		}
		if f.at.Index >= end.Index {
			return records, target.Sync()
		}
		if len(records) == 0 {
			return nil, nil
		}
		r, err := Decode(records[0])
		if err != nil {
			return nil, err
		}
		if records = records[1:]; r.Index <= f.at.Index {
			continue
		}
		past := f.at.past(&r)
		if !f.at.leadsTo(&r) || past.Pos > end.Pos || (past.Index >= end.Index) != (past.Pos == end.Pos) {
			return nil, fmt.Errorf("record %d does not belong at byte %d of %s", r.Index, f.at.Pos, path)
		}
		if err := write(h, &r, f.at.Pos); err != nil {
			return nil, err
		}
		f.at = past
	}
}

// passSound leaves alone what a mend finds whole, as readers may be in it.
func (f *Filler) passSound(target vfs.File, end Point) error {
	if f.mended == nil {
		return nil
	}
	w := window{source: target, limit: end.Pos}
	defer w.release()
	for f.at.Index < end.Index {
		var r Record
		err := w.next(&r, f.at)
		if err == nil {
			_, err = w.whole(&r, f.at.Pos)
		}
		if errors.Is(err, errInvalid) {
			break
		} else if err != nil {
			return err
		}
		f.at = f.at.past(&r)
	}
	return nil
}

// Discard removes what an import has written.
func (f *Filler) Discard() {
	if f.whole != nil {
		_ = f.disk.Remove(f.dir) // the next start removes what is left
	}
}

// Swap replaces the closed log in dir with a finished import, from the same
// disk. A failure or a crash leaves the old log, no log, or the whole new one.
// Indexes are rebuilt when they are first read.
func (f *Filler) Swap(dir string) error {
	replaced := f.dir + ".replaced"
	if err := f.disk.Rename(dir, replaced); err != nil {
		return err
	}
	if err := f.disk.Rename(f.dir, dir); err != nil {
		return err
	}
	if err := errors.Join(f.disk.SyncDir(filepath.Dir(dir)), f.disk.SyncDir(filepath.Dir(f.dir))); err != nil {
		return err
	}
	return f.disk.Remove(replaced)
}
