package segment

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"sort"
)

// View is a log up to some mark. It costs nothing to make, holds no
// descriptor, and may be read from any goroutine.
type View struct {
	files   []*file
	remote  []Remote
	end     Mark
	foreign uint64
	rests   uint64
}

// View returns the log up to a mark.
func (l *Log) View(upTo Mark) View {
	// Only the shard writes rests, so it may read it without the lock.
	return View{files: l.filesUpTo(upTo), end: upTo, foreign: l.foreign, rests: l.dir.rests}
}

// Passing returns the view for a reader that leaves no segment open behind it.
// A log at rest needs that, as nothing would close them again.
func (v View) Passing() View {
	v.rests = math.MaxUint64
	return v
}

func (l *Log) filesUpTo(m Mark) []*file {
	files := l.files
	for len(files) > 0 && files[len(files)-1].first() > m.Index {
		files = files[:len(files)-1]
	}
	return files
}

// countTrimmed returns how many sealed segments hold nothing from start on.
func countTrimmed(files []*file, start uint64) int {
	return lastFileBefore(files, func(p Point) bool { return p.Offset <= start })
}

// lastFileBefore returns the last file that starts before what is wanted, or
// else the first.
func lastFileBefore(files []*file, before func(Point) bool) int {
	return max(sort.Search(len(files), func(i int) bool { return !before(files[i].after.Point) })-1, 0)
}

// Extent returns the number of segments that hold the messages from start on,
// and the size of their batches, wherever they are.
func (v View) Extent(start uint64) (segments int, bytes uint64) {
	segments, bytes = v.LocalExtent(start)
	cold := v.Cold()
	return segments + len(cold), bytes + bytesOf(cold)
}

// RemoteBytes returns the size of the batches that have a remote copy.
func (v View) RemoteBytes() uint64 { return bytesOf(v.remote) }

func bytesOf(remote []Remote) uint64 {
	if len(remote) == 0 {
		return 0
	}
	return remote[len(remote)-1].End.Bytes - remote[0].After.Bytes
}

// LocalExtent is Extent, for the segments that have a file.
func (v View) LocalExtent(start uint64) (segments int, bytes uint64) {
	if len(v.files) == 0 {
		return 0, 0
	}
	kept := v.files[countTrimmed(v.files, start):]
	return len(kept), v.end.Bytes - kept[0].after.Bytes
}

func (v View) endOf(i int) Point {
	if i+1 < len(v.files) {
		return v.files[i+1].after.Point
	}
	return v.end.Point
}

// acquire opens the i-th file.
func (v View) acquire(i int) (*handle, error) {
	f := v.files[i]
	h, err := f.acquire()
	if errors.Is(err, fs.ErrNotExist) {
		if f.dir.closed.Load() {
			return nil, ErrGone
		}
		return nil, &Damage{File: f.path(), From: f.after.Offset, To: v.endOf(i).Offset, Reason: reasonMissing}
	}
	return h, err
}

// Records returns whole, verified records from index on, for another replica:
// at least one, and then up to maxBytes or the end of its segment.
func (v View) Records(index uint64, maxBytes int) ([]Record, error) {
	if len(v.files) == 0 || index < v.files[0].first() || index > v.end.Index {
		return nil, fmt.Errorf("record %d is not in the log", index)
	}
	before := func(p Point) bool { return p.Index < index }
	i := lastFileBefore(v.files, before)
	f, end := v.files[i], v.endOf(i)
	h, err := v.acquire(i)
	if err != nil {
		return nil, err
	}
	defer f.release()
	at, _, err := f.seek(h, before)
	if err != nil {
		return nil, err
	}
	w := window{source: h.File, limit: end.Pos}
	defer w.release()

	var records []Record
	for at.Pos < end.Pos {
		var r Record
		err := w.next(&r, at)
		if err == nil && at.past(&r).Index >= index {
			if maxBytes -= int(r.size()); maxBytes < 0 && len(records) > 0 {
				break
			}
			_, err = w.whole(&r, at.Pos)
			r.Body = slices.Clone(r.Body)
			records = append(records, r)
		}
		if errors.Is(err, errInvalid) {
			err = &Damage{File: f.path(), Pos: at.Pos, From: at.Offset, To: unknownOffset, Reason: reasonEnvelope}
		}
		if err != nil {
			return nil, err
		}
		at = at.past(&r)
	}
	return records, nil
}
