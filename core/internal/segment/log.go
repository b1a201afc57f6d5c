package segment

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/galgo-mq/galgo/internal/bufpool"
)

// ErrBroken wraps a failure that leaves the log's files in an unknown state.
// The log must be closed, and opening it again finds out.
var ErrBroken = errors.New("the log must be opened again")

// copiedBody is the largest body that is copied to share a write with its
// envelope. Above it, a second write is cheaper.
const copiedBody = 16 << 10

// Log is one partition's records.
type Log struct {
	dir *directory
	// files is shared with views, so it is only ever appended to or replaced.
	files []*file
	end   Mark
	terms []TermStart
	// foreign is the last record that this process did not write.
	foreign uint64

	// active is the last file's handle, or nil while the log rests.
	active *handle
	room   room
	rollAt int64
	// unsynced holds a reference to each file written since the last sync began.
	unsynced    []openFile
	namesSynced bool
	synced      uint64
	syncing     *Sync

	// saved is the end of the latest checkpoint. Trimmed files wait in doomed
	// until a checkpoint no longer lists them.
	saved  Mark
	doomed []*file
	// evicted is the last record whose segment may go because it has a remote copy.
	evicted uint64
}

type openFile struct {
	file   *file
	handle *handle
}

// TermStart is the first record of a term.
type TermStart struct {
	Index, Term uint64
}

// End returns the place after the last record.
func (l *Log) End() Mark { return l.end }

// Term returns the term of a record of the log, or of the one just before it.
func (l *Log) Term(index uint64) (term uint64, known bool) {
	oldest := l.end.Index
	if len(l.files) > 0 {
		oldest = l.files[0].after.Index
	}
	if index < oldest || index > l.end.Index {
		return 0, false
	}
	if n := countTermsUpTo(l.terms, index); n > 0 {
		return l.terms[n-1].Term, true
	}
	return 0, true
}

func countTermsUpTo(terms []TermStart, index uint64) int {
	return sort.Search(len(terms), func(i int) bool { return terms[i].Index > index })
}

// Place gives r the index, offset, time and roll mark that come next. Times
// rise even if the clock does not.
func (l *Log) Place(r *Record, now uint64, segmentSize int64) {
	r.Index, r.Offset, r.Time = l.end.Index+1, l.end.Offset, max(now, l.end.Time+1)
	r.Roll = r.Roll || len(l.files) == 0 || l.end.Pos >= segmentSize
}

// Append writes a record that was placed by this log or by its leader's. After
// an error that is not ErrBroken, the log is as it was.
func (l *Log) Append(r *Record) error {
	if !l.end.leadsTo(r) {
		return fmt.Errorf("record %d at offset %d does not follow record %d at offset %d", r.Index, r.Offset, l.end.Index, l.end.Offset)
	}
	r.Length, r.Synced = uint32(len(r.Body)), l.synced
	if !r.plausible() {
		return fmt.Errorf("a %s record cannot have a body of %d bytes", r.Kind, len(r.Body))
	}
	if r.Roll || len(l.files) == 0 {
		return l.appendToNewFile(r)
	}
	if err := l.activate(); err != nil {
		return err
	}
	if err := write(l.active, r, l.end.Pos); err != nil {
		l.room = room{}
		if undo := unwrite(l.active, l.end.Pos); undo != nil {
			return errors.Join(ErrBroken, err, undo)
		}
		return err
	}
	l.noteWritten(r)
	return nil
}

func (l *Log) appendToNewFile(r *Record) error {
	f := l.dir.newFile(l.end)
	h, err := f.create()
	if err != nil {
		return err
	}
	if err := write(h, r, 0); err != nil {
		undo := unwrite(h, 0)
		f.release()
		if undo = errors.Join(undo, f.remove()); undo != nil {
			return errors.Join(ErrBroken, err, undo)
		}
		return err
	}
	l.deactivate()
	l.files, l.active, l.end, l.namesSynced = append(l.files, f), h, l.end.rolled(), false
	l.noteWritten(r)
	return nil
}

// unwrite drops what a failed write left, for good: its writer will be told that
// it had no effect, and a power cut could otherwise complete it with zeros.
func unwrite(h *handle, pos int64) error {
	if err := h.Truncate(pos); err != nil {
		return err
	}
	return h.Sync()
}

func write(h *handle, r *Record, pos int64) error {
	copied := len(r.Body)
	if copied > copiedBody {
		copied = r.covered()
	}
	head := bufpool.Get(EnvelopeSize + copied)
	defer head.Release()
	r.put(head.Bytes, pos)
	if _, err := h.WriteAt(head.Bytes, pos); err != nil || copied == len(r.Body) {
		return err
	}
	_, err := h.WriteAt(r.Body[copied:], pos+int64(len(head.Bytes)))
	return err
}

func (l *Log) last() *file { return l.files[len(l.files)-1] }

func (l *Log) noteWritten(r *Record) {
	if n := len(l.unsynced); n == 0 || l.unsynced[n-1].file != l.last() {
		l.last().retain()
		l.unsynced = append(l.unsynced, openFile{l.last(), l.active})
	}
	l.advance(r)
	l.makeRoom(r)
}

// advance moves the end over a record in the last file.
func (l *Log) advance(r *Record) {
	before := l.end
	l.end = before.past(r)
	l.last().noteRecord(before.Point, l.end.Point)
	if n := len(l.terms); n == 0 || l.terms[n-1].Term != r.Term {
		l.terms = append(l.terms, TermStart{r.Index, r.Term})
	}
}

func (l *Log) activate() (err error) {
	if l.active == nil {
		l.active, err = l.last().acquire()
	}
	return err
}

func (l *Log) deactivate() {
	if l.active != nil {
		l.GiveBackRoom()
		l.last().release()
		l.active = nil
	}
}

// Truncate drops the records after a mark, none of which may be in a
// checkpoint. Any error is ErrBroken.
//
// Like unwrite, it syncs inside the shard. It happens only when a new leader
// overrules an old one, and the dropped records must be gone for good before
// others take their places.
func (l *Log) Truncate(to Mark) error {
	l.deactivate()
	l.synced, l.foreign = min(l.synced, to.Index), min(l.foreign, to.Index)
	if l.syncing != nil {
		l.syncing.upTo = min(l.syncing.upTo, to.Index)
	}
	l.end, l.terms = to, l.terms[:countTermsUpTo(l.terms, to.Index)]
	if err := l.cutFiles(to); err != nil {
		return errors.Join(ErrBroken, err)
	}
	return nil
}

func (l *Log) cutFiles(to Mark) error {
	// Newest first, so that a crash leaves no hole.
	for len(l.files) > 0 && l.last().first() > to.Index {
		dropped := l.last()
		l.files = slices.Clip(l.files[:len(l.files)-1])
		dropped.disown()
		if err := discardSegment(l.dir.store.FS, l.dir.path, dropped.first()); err != nil {
			return err
		}
		if err := l.dir.store.FS.SyncDir(l.dir.path); err != nil {
			return err
		}
	}
	if len(l.files) == 0 {
		return nil
	}
	if err := l.activate(); err != nil {
		return err
	}
	f := l.last()
	f.mu.Lock()
	f.unsaved = f.unsaved[:countUpTo(f.unsaved, to.Pos)]
	clear(l.active.resumes[:])
	f.mu.Unlock()
	return cutFile(l.active.File, to.Pos)
}

// Rest gives back every descriptor that no sync or reader needs. The next use
// opens what it needs again.
func (l *Log) Rest() {
	l.deactivate()
	l.dir.rest()
}

// Close lets go of the log's files, without syncing them.
func (l *Log) Close() {
	l.dir.closed.Store(true)
	l.Rest()
	for _, written := range l.unsynced {
		written.file.release()
	}
	l.unsynced = nil
}
