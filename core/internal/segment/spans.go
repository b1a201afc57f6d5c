package segment

import (
	"iter"
	"math"
)

// Span is what one segment holds.
type Span struct {
	// Its messages have the offsets from First up to Next, and take Bytes.
	First, Next, Bytes uint64
	// LastTime is that of its last record, which need not be a batch.
	LastTime uint64
	// Active marks the last segment, which is still written to.
	Active bool

	fileSize int64
}

// Full says whether the next record starts a new segment.
func (s Span) Full(segmentSize uint64) bool { return uint64(s.fileSize) >= segmentSize }

// Spans yields the segments that hold the messages from start on, oldest first.
func (v View) Spans(start uint64) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for i := countTrimmed(v.files, start); i < len(v.files); i++ {
			begin, end := v.files[i].after, v.end
			active := i == len(v.files)-1
			if !active {
				end = v.files[i+1].after
			}
			if !yield(Span{begin.Offset, end.Offset, end.Bytes - begin.Bytes, end.Time, active, end.Pos}) {
				return
			}
		}
	}
}

// OffsetAt returns the first offset from start on whose message is not older
// than a time, or else the end. It leaves no file open, so it suits a log at rest.
func (v View) OffsetAt(start, notBefore uint64) (uint64, error) {
	v.rests = math.MaxUint64
	var found Batches
	defer found.Release()
	err := v.Read(Query{Offset: start, NotBefore: notBefore, Count: 1}, &found)
	return found.Next, err
}
