package segment

import "iter"

// Span is what one segment holds.
type Span struct {
	// Its messages have the offsets from First up to Next, and take Bytes.
	First, Next, Bytes    uint64
	FirstIndex, LastIndex uint64
	// LastTime is that of its last record, which need not be a batch. For a
	// segment with a copy, it is that of its last message.
	LastTime uint64
	FileSize int64
	// Active marks the last segment, which is still written to.
	Active bool
	// Copy is its remote copy, or nil.
	Copy *Remote
}

func spanOf(after, end Mark, remote []Remote) Span {
	s := Span{
		First: after.Offset, Next: end.Offset, Bytes: end.Bytes - after.Bytes,
		FirstIndex: after.Index + 1, LastIndex: end.Index, LastTime: end.Time, FileSize: end.Pos,
	}
	if len(remote) > 0 {
		s.Copy, s.LastTime = &remote[0], remote[0].Newest
	}
	return s
}

// Full says whether the next record starts a new segment.
func (s Span) Full(segmentSize uint64) bool { return uint64(s.FileSize) >= segmentSize }

// Spans yields the segments that hold the messages from start on, oldest first.
func (v View) Spans(start uint64) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		cold := v.Cold()
		for i := range cold {
			if !yield(spanOf(cold[i].After, cold[i].End, cold[i:])) {
				return
			}
		}
		v.LocalSpans(start)(yield)
	}
}

// LocalSpans is Spans, for the segments that have a file.
func (v View) LocalSpans(start uint64) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for i := countTrimmed(v.files, start); i < len(v.files); i++ {
			end, active := v.end, i == len(v.files)-1
			if !active {
				end = v.files[i+1].after
			}
			span := spanOf(v.files[i].after, end, v.copyOf(i))
			if span.Active = active; !yield(span) {
				return
			}
		}
	}
}

// OffsetAt returns the first offset from start on whose message is not older
// than a time, or else the end. It leaves no file open, so it suits a log at rest.
func (v View) OffsetAt(start, notBefore uint64) (uint64, error) {
	return v.OffsetAtIn(nil, start, notBefore)
}

// OffsetAtIn is OffsetAt, with a way to remote segments.
func (v View) OffsetAtIn(archive Archive, start, notBefore uint64) (uint64, error) {
	var found Batches
	defer found.Release()
	err := v.Passing().Read(Query{Offset: start, NotBefore: notBefore, Count: 1, Archive: archive}, &found)
	return found.Next, err
}
