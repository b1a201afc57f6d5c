package segment

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/internal/vfs"
)

const (
	logSuffix   = ".log"
	indexSuffix = ".index"
)

// ErrGone means that a read began before its segment was trimmed or its log closed.
var ErrGone = errors.New("the segment is no longer part of the log")

// file is one segment. It is open for as long as anything holds a reference:
// the writer, a sync, a reader, a reply, or the cache.
type file struct {
	dir *directory
	// after is where the segment before it ends.
	after    Mark
	cacheKey uint64
	gone     atomic.Bool
	// object is set in place of dir for a remote segment, whose handle has no descriptor.
	object string

	mu     sync.Mutex
	refs   int
	handle *handle
	// The index file covers the segment up to indexedTo, and unsaved the rest.
	indexedTo int64
	unsaved   []Point

	// indexIO is held while the index file is read or written.
	indexIO sync.Mutex
}

// handle is an open segment and what readers have learnt about it. All but
// the descriptor is guarded by the file's mutex.
type handle struct {
	vfs.File
	index    []Point
	indexed  bool
	verified spans
	resumes  [4]resume
	turn     int
}

// segmentPath names a segment's files after the index of its first record.
func segmentPath(dir string, first uint64, suffix string) string {
	return filepath.Join(dir, fmt.Sprintf("%020d%s", first, suffix))
}

func parseSegmentName(name, suffix string) (first uint64, ok bool) {
	digits, ok := strings.CutSuffix(name, suffix)
	if !ok || len(digits) != 20 {
		return 0, false
	}
	first, err := strconv.ParseUint(digits, 10, 64)
	return first, err == nil
}

func (f *file) first() uint64 { return f.after.Index + 1 }

func (f *file) isRemote() bool { return f.dir == nil }

func (f *file) path() string {
	if f.isRemote() {
		return "object " + f.object
	}
	return segmentPath(f.dir.path, f.first(), logSuffix)
}

// acquire returns the open segment with one more reference to it.
func (f *file) acquire() (*handle, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refs == 0 {
		if f.gone.Load() || f.dir.closed.Load() {
			return nil, ErrGone
		}
		store := f.dir.store
		opened, err := store.openWithinBudget(store.FS.Open, f.path())
		if err != nil {
			return nil, err
		}
		store.Counters.Opens.Add(1)
		f.handle = &handle{File: opened}
	}
	f.refs++
	return f.handle, nil
}

// create makes the segment's file, and returns it with its first reference.
func (f *file) create() (*handle, error) {
	store := f.dir.store
	created, err := store.openWithinBudget(store.FS.Create, f.path())
	if err != nil {
		return nil, err
	}
	f.refs, f.handle = 1, &handle{File: created}
	return f.handle, nil
}

// retain adds a reference for a caller that already has one.
func (f *file) retain() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refs++
}

func (f *file) release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.refs--; f.refs == 0 {
		f.dir.store.closeWithinBudget(f.handle.File)
		f.handle = nil
	}
}

// disown ends the segment's life in its log. Readers that have it open carry on.
func (f *file) disown() {
	f.mu.Lock() // so that a reader who is opening it finds it whole
	f.gone.Store(true)
	f.mu.Unlock()
	f.dir.forget(f)
}

// remove deletes the segment's files.
func (f *file) remove() error {
	f.disown()
	return removeSegment(f.dir.store.FS, f.dir.path, f.first())
}

func removeSegment(fs vfs.FS, dir string, first uint64) error {
	if err := fs.Remove(segmentPath(dir, first, indexSuffix)); err != nil {
		return err
	}
	return fs.Remove(segmentPath(dir, first, logSuffix))
}
