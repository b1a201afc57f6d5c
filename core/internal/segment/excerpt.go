package segment

import (
	"errors"
	"io"
)

// errDiverged means that a log lacks records that it had earlier, as after a
// power cut that took its unsynced tail.
var errDiverged = errors.New("the log no longer has the records that it had")

// Excerpt is what is left to copy of a segment. It means the same on every
// replica, whose files differ only within envelopes.
type Excerpt struct {
	// First is the index of the segment's first record.
	First   uint64
	At, End Point
	// Skip is how much of the record at At has been copied.
	Skip int64
}

// Name returns that of the segment's file.
func (e *Excerpt) Name() string { return segmentPath("", e.First, logSuffix) }

// Excerpts returns the segments of a checkpoint, whole and in order.
func (c *Checkpoint) Excerpts() []Excerpt {
	excerpts := make([]Excerpt, len(c.Segments))
	for i, after := range c.Segments {
		excerpts[i] = Excerpt{First: after.Index + 1, At: after.rolled().Point, End: c.segmentEnd(i).Point}
	}
	return excerpts
}

// Copy returns up to limit verified bytes of an excerpt, from its file or else its
// object, and the point before the first record that it did not finish. It cuts
// only a record that is larger than limit, which must exceed an envelope.
func (v View) Copy(e Excerpt, limit int, archive Archive) (data []byte, next Point, err error) {
	if e.End.Index > v.end.Index {
		return nil, next, errDiverged
	}
	err = errDiverged
	if i := lastFileBefore(v.files, func(p Point) bool { return p.Index < e.First }); i < len(v.files) && v.files[i].first() == e.First {
		var h *handle
		if h, err = v.acquire(i); err == nil {
			data, next, err = e.copyFrom(h.File, v.endOf(i).Pos, v.files[i].path(), limit)
			v.files[i].release()
		}
	}
	later := v.remote[v.countRemoteUpTo(e.First-1):]
	if err == nil || len(later) == 0 || later[0].After.Index+1 != e.First {
		return data, next, err
	}
	source, table, err := archive.Open(later)
	if err != nil {
		return nil, next, err
	}
	return e.copyFrom(source, later[0].Size(), table.file.path(), limit)
}

func (e *Excerpt) copyFrom(source io.ReaderAt, size int64, name string, limit int) ([]byte, Point, error) {
	at, skip := e.At, e.Skip
	if at.Pos < 0 || skip < 0 || at.Pos >= e.End.Pos || e.End.Pos > size {
		return nil, at, errDiverged
	}
	w := window{source: source, limit: size}
	defer w.release()
	data := make([]byte, 0, min(int64(limit), e.End.Pos-at.Pos))
	var r Record
	for ; at.Pos < e.End.Pos; at, skip = at.past(&r), 0 {
		damage := Damage{Pos: at.Pos, From: at.Offset, To: e.End.Offset, Reason: reasonEnvelope}
		err := w.next(&r, at)
		left, room := r.size()-skip, int64(cap(data)-len(data))
		switch {
		case err != nil:
		case left <= 0 || at.Pos+r.size() > e.End.Pos:
			return nil, at, errDiverged
		case left > room && len(data) > 0:
			return data, at, nil
		case r.Kind == KindBatch:
			damage.To, damage.Reason = at.past(&r).Offset, reasonMessages
			_, err = w.whole(&r, at.Pos)
		}
		if n := len(data); err == nil {
			data = data[:n+int(min(left, room))]
			err = w.copyTo(data[n:], at.Pos+skip)
		}
		if errors.Is(err, errInvalid) {
			err = &Damage{name, damage.Pos, damage.From, damage.To, damage.Reason}
		}
		if err != nil || left > room {
			return data, at, err
		}
	}
	// A record that took another's place has another time. A gap's means nothing.
	if r.Kind == KindGap {
		at.Time = e.End.Time
	}
	if at != e.End {
		return nil, at, errDiverged
	}
	return data, at, nil
}
