package segment

import (
	"errors"
	"slices"
	"sort"

	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// indexInterval is the most that a reader passes over to reach a record. The
// index has the point after each record that crosses a multiple of it.
const indexInterval = 32 << 10

func isIndexed(before, after Point) bool { return before.Pos/indexInterval != after.Pos/indexInterval }

// noteRecord indexes a record that was just written or replayed.
func (f *file) noteRecord(before, after Point) {
	if isIndexed(before, after) {
		f.mu.Lock()
		f.unsaved = append(f.unsaved, after)
		f.mu.Unlock()
	}
}

// countUpTo returns how many points lie at or before pos.
func countUpTo(points []Point, pos int64) int {
	return sort.Search(len(points), func(i int) bool { return points[i].Pos > pos })
}

// seek returns the last indexed point that is before what the reader wants,
// and the size of the index. The caller holds h.
func (f *file) seek(h *handle, before func(Point) bool) (Point, int, error) {
	f.mu.Lock()
	if !h.indexed && (len(f.unsaved) == 0 || !before(f.unsaved[0])) {
		f.mu.Unlock()
		f.indexIO.Lock()
		err := f.loadIndex(h)
		f.mu.Lock()
		f.indexIO.Unlock()
		if err != nil {
			f.mu.Unlock()
			return Point{}, 0, err
		}
	}
	defer f.mu.Unlock()
	for _, points := range [...][]Point{f.unsaved, h.index} {
		if n := sort.Search(len(points), func(i int) bool { return !before(points[i]) }); n > 0 {
			return points[n-1], len(h.index), nil
		}
	}
	return f.after.rolled().Point, len(h.index), nil
}

// loadIndex reads the index file into h, or rebuilds it. The caller holds indexIO.
func (f *file) loadIndex(h *handle) error {
	f.mu.Lock()
	loaded, upTo := h.indexed, f.indexedTo
	f.mu.Unlock()
	if loaded {
		return nil
	}
	points, sound := f.readIndex(upTo)
	if !sound {
		var err error
		if points, err = f.rebuildIndex(h, upTo); err != nil {
			return err
		}
	}
	f.mu.Lock()
	h.index, h.indexed = points, true
	f.mu.Unlock()
	return nil
}

// An index file is never synced, as it can be rebuilt:
//
//	first index, bytes covered, count, points, checksum
func (f *file) writeIndex(points []Point, upTo int64) error {
	if upTo < indexInterval {
		return nil
	}
	var w fields.Writer
	w.U64(f.first())
	w.U64(uint64(upTo))
	w.Count(len(points))
	for _, p := range points {
		p.write(&w)
	}
	w.U64(wire.Checksum(w))
	return vfs.WriteFile(f.dir.store.FS, segmentPath(f.dir.path, f.first(), indexSuffix), w)
}

func (f *file) readIndex(upTo int64) (points []Point, sound bool) {
	const maxIndexFile = 16 << 20
	if upTo < indexInterval {
		return nil, true
	}
	b, err := vfs.ReadFile(f.dir.store.FS, segmentPath(f.dir.path, f.first(), indexSuffix), maxIndexFile)
	if err != nil || len(b) < 8 || le.Uint64(b[len(b)-8:]) != wire.Checksum(b[:len(b)-8]) {
		return nil, false
	}
	r := fields.NewReader(b[:len(b)-8])
	r.Require(r.U64() == f.first())
	r.Require(r.U64() >= uint64(upTo))
	points = make([]Point, r.Count(pointSize))
	for i := range points {
		points[i] = readPoint(r)
	}
	// It covers more if a crash came between it and its checkpoint.
	return points[:countUpTo(points, upTo)], r.Finish() == nil
}

// rebuildIndex scans the segment. It passes over damage, which readers of that
// range will meet and report.
func (f *file) rebuildIndex(h *handle, upTo int64) ([]Point, error) {
	w := window{source: h.File, limit: upTo}
	defer w.release()
	var points []Point
	var r Record
	for at := f.after.rolled().Point; at.Pos < upTo; {
		before := at
		err := w.next(&r, at)
		if errors.Is(err, errInvalid) {
			if at, err = w.search(&r, at); errors.Is(err, errInvalid) {
				break
			}
		}
		if err != nil {
			return nil, err
		}
		if at = at.past(&r); isIndexed(before, at) {
			points = append(points, at)
		}
	}
	f.dir.store.Counters.IndexRebuilds.Add(1)
	_ = f.writeIndex(points, upTo) // a failure costs only another rebuild
	return points, nil
}

// saveIndex moves the points up to a synced, committed position from memory to
// the index file.
func (f *file) saveIndex(upTo int64) error {
	f.indexIO.Lock()
	defer f.indexIO.Unlock()
	if upTo <= f.indexedTo {
		return nil
	}
	var saved []Point
	if f.indexedTo >= indexInterval {
		h, err := f.acquire()
		if err != nil {
			return err
		}
		defer f.release()
		if err := f.loadIndex(h); err != nil {
			return err
		}
		saved = h.index
	}
	f.mu.Lock()
	n := countUpTo(f.unsaved, upTo)
	points := slices.Concat(saved, f.unsaved[:n])
	f.mu.Unlock()
	if err := f.writeIndex(points, upTo); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.indexedTo, f.unsaved = upTo, append([]Point(nil), f.unsaved[n:]...)
	if f.handle != nil {
		f.handle.index, f.handle.indexed = points, true
	}
	return nil
}
