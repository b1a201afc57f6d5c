package segment

import (
	"errors"
	"io"

	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Query says which messages to read.
type Query struct {
	// The read starts at the first message that is at or after Offset, and
	// whose time is at least NotBefore.
	Offset, NotBefore uint64
	Count             uint32
	MaxBytes          int
	// AtLeastOne lets the first message exceed MaxBytes.
	AtLeastOne bool
	// Allowance, unless 0, bounds the bytes after the first message that are
	// loaded into memory. With WillBeCopied, it counts those left in files too.
	Allowance    int
	WillBeCopied bool
	// Archive supplies remote segments. Without one, they give ErrCold.
	Archive Archive
}

// Spent returns how much of the allowance some batches take.
func (q *Query) Spent(b *Batches) int {
	if q.WillBeCopied {
		return b.Bytes
	}
	return b.loaded()
}

// Read fills out, which must be empty. It stops before anything that it cannot
// read, and fails only if that is the first thing wanted.
func (v View) Read(q Query, out *Batches) error {
	out.Next = q.Offset
	if q.NotBefore > v.end.Time {
		out.Next = max(q.Offset, v.end.Offset)
	}
	if q.Count == 0 || out.Next >= v.end.Offset {
		return nil
	}
	r := reader{view: v, query: q, out: out}
	err := r.readCold()
	for i := lastFileBefore(v.files, r.isBefore); err == nil && i < len(v.files) && !r.done; i++ {
		// A copy stands in for a file that is damaged, or was dropped after the view was made.
		if err = r.readFile(i); err != nil && v.copyOf(i) != nil {
			err = r.readRemote(v.copyOf(i))
		}
	}
	if out.Count > 0 {
		out.Cut = err != nil
		return nil
	}
	return err
}

// reader is one read in progress.
type reader struct {
	view  View
	query Query
	out   *Batches
	done  bool

	// The segment being read, and where in it.
	openFile
	window window
	end    Point
	at     resume
}

// isBefore says whether the read wants nothing that comes before p.
func (r *reader) isBefore(p Point) bool { return p.Offset <= r.out.Next || p.Time < r.query.NotBefore }

func (r *reader) readFile(i int) (err error) {
	r.file, r.end = r.view.files[i], r.view.endOf(i)
	if r.isBefore(r.end) {
		r.out.Next = max(r.out.Next, r.end.Offset) // it holds no message that is wanted
		return nil
	}
	if r.handle, err = r.view.acquire(i); err != nil {
		return err
	}
	defer r.file.release()
	indexPoints, err := r.readSegment(r.handle.File)
	if err != nil {
		return err
	}
	sealed := i+1 < len(r.view.files)
	r.file.dir.visited(r.file, visit{r.view.rests, sealed, sealed && r.out.Next >= r.end.Offset, indexPoints})
	return nil
}

// readSegment reads the open segment, and returns the size of its index.
func (r *reader) readSegment(source io.ReaderAt) (indexPoints int, err error) {
	r.window = window{source: source, limit: r.end.Pos}
	defer r.window.release()
	startedAt := r.out.Next
	indexPoints, err = r.seek()
	for err == nil && !r.done && r.at.record.Offset < r.end.Offset {
		err = r.step()
	}
	if err == nil {
		r.at.offset = r.out.Next
		r.file.keepResume(r.handle, startedAt, r.at)
	}
	return indexPoints, err
}

// isUnverified says whether a record is neither this process's own, nor vouched for by a table.
func (r *reader) isUnverified(record *Record) bool {
	return record.Index <= r.view.foreign && !r.file.isRemote()
}

func (r *reader) seek() (indexPoints int, err error) {
	if r.query.NotBefore == 0 {
		var found bool
		if r.at, found = r.file.findResume(r.handle, r.out.Next); found {
			return 0, nil
		}
	}
	r.window.ahead = indexInterval
	at, indexPoints, err := r.file.seek(r.handle, r.isBefore)
	r.moveTo(at)
	return indexPoints, err
}

// moveTo goes to a point before which nothing more is wanted.
func (r *reader) moveTo(at Point) {
	r.at, r.out.Next = resume{record: at}, max(r.out.Next, at.Offset)
}

// step deals with one record.
func (r *reader) step() error {
	var record Record
	at := r.at.record
	if err := r.window.next(&record, at); errors.Is(err, errInvalid) {
		return r.passDamage()
	} else if err != nil {
		return err
	}
	past := at.past(&record)
	wanted := record.Messages > 0 && !r.isBefore(past)
	switch {
	case wanted && record.Kind == KindBatch:
		if err := r.take(&record); errors.Is(err, errInvalid) {
			return &Damage{File: r.file.path(), Pos: at.Pos, From: at.Offset, To: past.Offset, Reason: reasonMessages}
		} else if err != nil {
			return err
		}
		if r.out.Next < past.Offset {
			return nil
		}
	case wanted && r.out.Count > 0:
		r.done = true // a reply's offsets are consecutive, so it ends at a gap
		return nil
	case record.Kind != KindBatch && r.isUnverified(&record):
		r.file.markVerified(r.handle, &record) // joins the runs on either side
	}
	r.moveTo(past)
	return nil
}

// passDamage goes on after an unreadable envelope, if the read wants nothing
// that the damage hides.
func (r *reader) passDamage() error {
	var record Record
	broken := r.at.record
	sound, err := r.window.search(&record, broken)
	if errors.Is(err, errInvalid) {
		sound = r.end
	} else if err != nil {
		return err
	}
	hidesNothing := sound.Offset == broken.Offset || sound.Offset <= r.out.Next || err == nil && record.Time < r.query.NotBefore
	if !hidesNothing {
		return &Damage{File: r.file.path(), Pos: broken.Pos, From: broken.Offset, To: sound.Offset, Reason: reasonEnvelope}
	}
	r.moveTo(sound)
	return nil
}

// take adds the wanted messages of a batch, as far as they fit.
func (r *reader) take(record *Record) error {
	pos := r.at.record.Pos
	if r.isUnverified(record) && !r.file.isVerified(r.handle, record.Index) {
		if _, err := r.window.whole(record, pos); err != nil {
			return err
		}
		r.file.markVerified(r.handle, record)
	}
	if r.file.isRemote() && r.out.Count == 0 {
		// All of it will be in memory, which is copied each time that it has to grow.
		likely := int64(r.query.Count) * int64(record.Length/record.Messages+1)
		r.out.reserve(int(max(min(likely, int64(r.room(record)), r.end.Pos-pos), 0)))
	}
	whole := r.out.Next == record.Offset && record.Messages <= r.query.Count-r.out.Count &&
		int(record.Length) <= r.room(record)
	if !whole {
		return r.takePart(record)
	}
	if err := r.out.add(nil, r.openFile, &r.window, pos+EnvelopeSize, int64(record.Length)); err != nil {
		return err
	}
	r.took(record.Messages)
	return nil
}

// room returns how many bytes may be taken of a record.
func (r *reader) room(record *Record) int {
	q := &r.query
	if q.Allowance == 0 || !q.WillBeCopied && record.Length >= minFileRun && r.out.mayHold(r.file) {
		return q.MaxBytes - r.out.Bytes
	}
	return min(q.MaxBytes-r.out.Bytes, q.Allowance-q.Spent(r.out))
}

func (r *reader) took(messages uint32) {
	r.out.Count += messages
	r.out.Next += uint64(messages)
	r.done = r.out.Full || r.out.Count == r.query.Count
}

// takePart adds some messages of a batch, unchanged, behind a header that fits them.
func (r *reader) takePart(record *Record) error {
	header := wire.ParseBatchHeader(record.Body)
	start, err := r.findMessage(record)
	if err != nil {
		return err
	}
	most := min(r.query.Count-r.out.Count, uint32(record.Offset+uint64(record.Messages)-r.out.Next))
	scratch := bufpool.Get(wire.BatchHeaderSize + 8*int(most))
	defer scratch.Release()
	newHeader, checksums := scratch.Bytes[:wire.BatchHeaderSize], scratch.Bytes[wire.BatchHeaderSize:]

	end, room := start, int64(r.room(record)-wire.BatchHeaderSize)
	for header.Count = 0; header.Count < most; header.Count++ {
		message, err := r.window.from(end, wire.MessageHeaderSize)
		if err != nil {
			return err
		}
		size := wire.MessageSize(message)
		if end+size > r.at.record.Pos+record.size() {
			return errInvalid
		}
		mustTake := r.out.Count+header.Count == 0 && (r.query.AtLeastOne || wire.BatchHeaderSize+size <= int64(r.query.MaxBytes))
		if r.out.Full = end+size-start > room && !mustTake; r.out.Full {
			break
		}
		copy(checksums[8*header.Count:], message[:8])
		end += size
	}
	if header.Count > 0 {
		header.Length = uint64(wire.BatchHeaderSize + end - start)
		header.Put(newHeader, checksums[:8*header.Count])
		if err := r.out.add(newHeader, r.openFile, &r.window, start, end-start); err != nil {
			return err
		}
	}
	r.at.message = end
	r.took(header.Count)
	return nil
}

// findMessage returns the position of the next message wanted within its batch.
func (r *reader) findMessage(record *Record) (int64, error) {
	if r.at.message != 0 {
		return r.at.message, nil
	}
	pos := r.at.record.Pos + EnvelopeSize + wire.BatchHeaderSize
	for range r.out.Next - record.Offset {
		message, err := r.window.from(pos, wire.MessageHeaderSize)
		if err != nil {
			return 0, err
		}
		pos += wire.MessageSize(message)
	}
	return pos, nil
}
