package segment

import (
	"bytes"
	"errors"
	"io"

	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	minReadAhead = 4 << 10
	maxReadAhead = 256 << 10
)

// window reads a segment through a buffer. It reads further ahead while it is
// used in sequence, and little after a jump, such as over a large batch.
// Whatever it returns is valid until its next use.
type window struct {
	source io.ReaderAt
	// limit is where the segment ends for this reader.
	limit  int64
	buffer *bufpool.Buffer
	start  int64
	loaded []byte
	ahead  int
}

func (w *window) release() {
	w.buffer.Release()
	w.buffer, w.loaded = nil, nil
}

// from returns at least n bytes from pos on, or errInvalid if the segment ends first.
func (w *window) from(pos int64, n int) ([]byte, error) {
	end := w.start + int64(len(w.loaded))
	if pos >= w.start && pos+int64(n) <= end {
		return w.loaded[pos-w.start:], nil
	}
	if pos+int64(n) > w.limit {
		return nil, errInvalid
	}
	switch {
	case w.loaded == nil:
		w.ahead = max(w.ahead, minReadAhead)
	case pos >= w.start && pos < end+minReadAhead:
		w.ahead = min(2*w.ahead, maxReadAhead)
	default:
		w.ahead = minReadAhead
	}
	size := int(min(int64(max(n, w.ahead)), w.limit-pos))
	if w.buffer == nil || cap(w.buffer.Bytes) < size {
		w.buffer.Release()
		w.buffer = bufpool.Get(size)
	}
	got, err := w.source.ReadAt(w.buffer.Bytes[:size], pos)
	w.start, w.loaded = pos, w.buffer.Bytes[:got]
	switch {
	case got >= n:
		return w.loaded, nil
	case errors.Is(err, io.EOF):
		return nil, errInvalid
	}
	return nil, err
}

// copyTo fills b from pos on. A long run that is not loaded bypasses the buffer.
func (w *window) copyTo(b []byte, pos int64) error {
	end := pos + int64(len(b))
	if len(b) < minFileRun || end > w.limit || pos >= w.start && end <= w.start+int64(len(w.loaded)) {
		stored, err := w.from(pos, len(b))
		copy(b, stored)
		return err
	}
	switch got, err := w.source.ReadAt(b, pos); {
	case got == len(b):
		return nil
	case errors.Is(err, io.EOF):
		return errInvalid
	default:
		return err
	}
}

// isBlank says whether the segment has only zeros from pos on.
func (w *window) isBlank(pos int64) (bool, error) {
	for pos < w.limit {
		b, err := w.from(pos, 1)
		if err != nil || bytes.Count(b, zeros[:1]) < len(b) {
			return false, err
		}
		pos += int64(len(b))
	}
	return true, nil
}

// record reads the record at pos and checks its envelope's checksum.
func (w *window) record(r *Record, pos int64) error {
	err := w.envelope(r, pos)
	if err == nil && pos+r.size() > w.limit {
		return errInvalid
	}
	return err
}

// envelope is record, for one that may be cut short.
func (w *window) envelope(r *Record, pos int64) error {
	b, err := w.from(pos, EnvelopeSize)
	if err != nil {
		return err
	}
	if !r.parseEnvelope(b) {
		return errInvalid
	}
	size := EnvelopeSize + r.covered()
	if b, err = w.from(pos, size); err != nil {
		return err
	}
	if le.Uint64(b) != checksumAt(b[:size], pos) {
		return errInvalid
	}
	r.Body = b[EnvelopeSize:size]
	return nil
}

// next reads the record that belongs at a point.
func (w *window) next(r *Record, at Point) error {
	err := w.record(r, at.Pos)
	if err == nil && !at.leadsTo(r) {
		return errInvalid
	}
	return err
}

// whole returns all bytes of r, which is at pos, and verifies its messages.
func (w *window) whole(r *Record, pos int64) ([]byte, error) {
	b, err := w.from(pos, int(r.size()))
	if err != nil {
		return nil, err
	}
	b = b[:r.size()]
	r.Body = b[EnvelopeSize:]
	if r.Kind == KindBatch {
		if _, err := wire.VerifyBatch(r.Body); err != nil {
			return nil, errInvalid
		}
	}
	return b, nil
}

// search finds the first sound record at or after a point that no record
// follows, reads it into r, and returns the point before it. It returns
// errInvalid if there is none.
func (w *window) search(r *Record, broken Point) (Point, error) {
	for pos := broken.Pos; ; pos++ {
		b, err := w.from(pos, EnvelopeSize)
		if err != nil {
			return Point{}, err
		}
		// Nearly every position fails this, which is far cheaper than a checksum.
		if index := le.Uint64(b[16:]); index <= broken.Index || le.Uint32(b[116:]) != 0 || le.Uint64(b[32:]) >= index {
			continue
		}
		switch err := w.envelope(r, pos); {
		case err == nil && pos+r.size() <= w.limit:
			return Point{Index: r.Index - 1, Time: broken.Time, Offset: r.Offset, Pos: pos}, nil
		case err == nil && pos == broken.Pos:
			return Point{}, errInvalid // all that follows is its payload, which may look like anything
		case err != nil && !errors.Is(err, errInvalid):
			return Point{}, err
		}
	}
}
