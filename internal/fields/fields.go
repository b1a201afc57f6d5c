// Package fields reads and writes the little-endian fields of stored records
// and checkpoints.
package fields

import (
	"encoding/binary"
	"errors"
)

var le = binary.LittleEndian

// The ways that stored bytes can fail to hold their fields.
var (
	ErrTruncated = errors.New("truncated")
	ErrMalformed = errors.New("malformed")
)

// Writer appends fields to itself.
type Writer []byte

func (w *Writer) U8(v uint8)   { *w = append(*w, v) }
func (w *Writer) U16(v uint16) { *w = le.AppendUint16(*w, v) }
func (w *Writer) U32(v uint32) { *w = le.AppendUint32(*w, v) }
func (w *Writer) U64(v uint64) { *w = le.AppendUint64(*w, v) }
func (w *Writer) Raw(v []byte) { *w = append(*w, v...) }

func (w *Writer) Bool(v bool) {
	if v {
		w.U8(1)
	} else {
		w.U8(0)
	}
}

// Count writes the length of a list.
func (w *Writer) Count(n int) { w.U32(uint32(n)) }

// Bytes writes v behind its length.
func (w *Writer) Bytes(v []byte) {
	w.Count(len(v))
	w.Raw(v)
}

// Reader reads fields in turn. After a failure they read as zero, and Finish
// has the error.
type Reader struct {
	rest []byte
	err  error
}

func NewReader(b []byte) *Reader { return &Reader{rest: b} }

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err, r.rest = err, nil
	}
}

// Require fails the reader unless a value that it gave is valid.
func (r *Reader) Require(valid bool) {
	if !valid {
		r.fail(ErrMalformed)
	}
}

// Raw fills v.
func (r *Reader) Raw(v []byte) {
	if len(v) > len(r.rest) {
		r.fail(ErrTruncated)
		return
	}
	r.rest = r.rest[copy(v, r.rest):]
}

// Skip passes over n bytes.
func (r *Reader) Skip(n int) {
	if n > len(r.rest) {
		r.fail(ErrTruncated)
		return
	}
	r.rest = r.rest[n:]
}

// SkipList passes over a count and its items, which are all of one size.
func (r *Reader) SkipList(itemSize int) { r.Skip(r.Count(itemSize) * itemSize) }

func (r *Reader) number(size int) uint64 {
	var b [8]byte
	r.Raw(b[:size])
	return le.Uint64(b[:])
}

func (r *Reader) U8() uint8   { return uint8(r.number(1)) }
func (r *Reader) U16() uint16 { return uint16(r.number(2)) }
func (r *Reader) U32() uint32 { return uint32(r.number(4)) }
func (r *Reader) U64() uint64 { return r.number(8) }
func (r *Reader) Bool() bool  { return r.U8() != 0 }

// Count reads the length of a list whose items take at least itemSize bytes.
// If they cannot all be there it fails and returns 0, so the result is safe to
// allocate by.
func (r *Reader) Count(itemSize int) int {
	n := uint64(r.U32())
	if n*uint64(itemSize) > uint64(len(r.rest)) {
		r.fail(ErrTruncated)
		return 0
	}
	return int(n)
}

// Bytes returns bytes that follow their length, without copying them.
func (r *Reader) Bytes() []byte {
	n := r.Count(1)
	v := r.rest[:n:n]
	r.rest = r.rest[n:]
	return v
}

// Failed says whether there is no use in reading on.
func (r *Reader) Failed() bool { return r.err != nil }

// Finish returns the first failure. Bytes left over are one.
func (r *Reader) Finish() error {
	r.Require(len(r.rest) == 0)
	return r.err
}
