package segment

import (
	"slices"
	"sort"
)

// This file holds what an open handle remembers of earlier reads.

// resume is where a read stopped, so that the next one need not seek.
type resume struct {
	offset uint64
	// record is the point before the record that holds offset. message is the
	// message's position in the file, or 0 if it is the record's first.
	record  Point
	message int64
}

func (f *file) findResume(h *handle, offset uint64) (resume, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range h.resumes {
		if r.offset == offset && offset != 0 {
			return r, true
		}
	}
	return resume{}, false
}

// keepResume stores r in place of the resume that its reader started from.
func (f *file) keepResume(h *handle, startedAt uint64, r resume) {
	f.mu.Lock()
	defer f.mu.Unlock()
	slot := slices.IndexFunc(h.resumes[:], func(old resume) bool { return old.offset == startedAt })
	if slot < 0 {
		h.turn++
		slot = h.turn % len(h.resumes)
	}
	h.resumes[slot] = r
}

// maxSpans bounds a set of spans. Forgetting one costs only a second check.
const maxSpans = 256

// spans is a set of log indexes, as sorted runs.
type spans []span

type span struct{ first, last uint64 }

// firstReaching returns the first run that ends at or after index.
func (s spans) firstReaching(index uint64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].last >= index })
}

func (s spans) contains(index uint64) bool {
	i := s.firstReaching(index)
	return i < len(s) && s[i].first <= index
}

func (s *spans) add(added span) {
	from := s.firstReaching(added.first - 1)
	to := from
	for ; to < len(*s) && (*s)[to].first <= added.last+1; to++ {
		added = span{min(added.first, (*s)[to].first), max(added.last, (*s)[to].last)}
	}
	*s = slices.Replace(*s, from, to, added)
	if len(*s) > maxSpans {
		*s = slices.Delete(*s, 0, 1)
	}
}

func (f *file) isVerified(h *handle, index uint64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return h.verified.contains(index)
}

func (f *file) markVerified(h *handle, r *Record) {
	f.mu.Lock()
	defer f.mu.Unlock()
	h.verified.add(span{r.Index, r.Index + uint64(r.Skipped)})
}
