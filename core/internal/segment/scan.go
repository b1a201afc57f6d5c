package segment

import (
	"errors"
	"slices"

	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const reasonShort = "the file is cut short"

// hole is a range of one segment whose records cannot be read.
type hole struct {
	first    uint64
	from, to Point
	term     uint64
	reason   string
	// guessed says that nothing sound follows, so that to is an upper bound.
	guessed bool
}

// hasRoomForGap says whether at least one record fits between two points.
func hasRoomForGap(from, to Point) bool {
	return to.Pos-from.Pos >= EnvelopeSize && to.Index > from.Index && to.Offset >= from.Offset
}

// leadsOn says whether a segment that has come to p can still reach its end.
func leadsOn(p, end Point) bool {
	p.Time = end.Time
	return p == end || hasRoomForGap(p, end)
}

// scanVisitor hears of a log's contents in order.
type scanVisitor interface {
	// sound is given a verified record with its whole body, but for a gap's.
	sound(first uint64, at Point, r *Record) error
	damaged(h hole) error
	// stray is told of bytes after a sealed segment's last record.
	stray(first uint64, pos, end int64) error
	// torn is told where Open will cut the log. Nothing follows it.
	torn(first uint64, at Point, end int64) error
}

// errTorn ends a scan at a torn tail.
var errTorn = errors.New("torn tail")

// scanner reads every byte of a closed log, and goes on past damage.
type scanner struct {
	*tail
	visitor scanVisitor
	// proven is the last record that is taken to have been synced.
	proven uint64

	at   Point
	term uint64
	// open holds the holes whose last offset only a later record can tell.
	open []hole
}

func (s *scanner) exists(first uint64) bool {
	_, exists := slices.BinarySearch(s.firsts, first)
	return exists
}

// scanCovered reads the i-th segment of the checkpoint, as far as that covers it.
func (s *scanner) scanCovered(i int) error {
	s.at = s.checkpoint.Segments[i].rolled().Point
	first, end := s.at.Index+1, s.checkpoint.segmentEnd(i).Point
	if !s.exists(first) {
		return s.lose(first, end, reasonMissing)
	}
	return s.withFile(first, func(_ vfs.File, w *window) error {
		size := w.limit
		w.limit = min(size, end.Pos)
		for s.at.Pos < end.Pos {
			if err := s.stepCovered(first, w, end); err != nil {
				return err
			}
		}
		if i+1 == len(s.checkpoint.Segments) {
			return nil
		}
		w.limit = size
		if blank, err := w.isBlank(end.Pos); blank || err != nil {
			return err
		}
		return s.visitor.stray(first, end.Pos, size)
	})
}

func (s *scanner) stepCovered(first uint64, w *window, end Point) error {
	var r Record
	err := w.next(&r, s.at)
	if err == nil && leadsOn(s.at.past(&r), end) {
		return s.take(first, w, &r)
	}
	if err != nil && !errors.Is(err, errInvalid) {
		return err
	}
	to, err := s.resume(w, func(past Point) bool { return leadsOn(past, end) })
	switch {
	case err == nil:
		return s.lose(first, to, reasonEnvelope)
	case !errors.Is(err, errInvalid):
		return err
	case w.limit < end.Pos:
		return s.lose(first, end, reasonShort)
	}
	return s.lose(first, end, reasonEnvelope)
}

// resume finds where the log goes on after a break. A sound record that cannot
// belong here, as in a file that was copied over another, is passed over.
func (s *scanner) resume(w *window, belongs func(past Point) bool) (Point, error) {
	var r Record
	for from := s.at; ; {
		to, err := w.search(&r, from)
		if err != nil || hasRoomForGap(s.at, to) && belongs(to.past(&r)) {
			return to, err
		}
		from.Pos = to.Pos + 1
	}
}

// take verifies the messages of a record whose envelope is sound.
func (s *scanner) take(first uint64, w *window, r *Record) error {
	at, past := s.at, s.at.past(r)
	s.term = r.Term
	if r.Kind == KindBatch {
		switch _, err := w.whole(r, at.Pos); {
		case errors.Is(err, errInvalid) && r.Index > s.proven:
			return s.tear(first, w.limit)
		case errors.Is(err, errInvalid):
			return s.lose(first, past, reasonMessages)
		case err != nil:
			return err
		}
	}
	s.at = past
	return s.visitor.sound(first, at, r)
}

func (s *scanner) lose(first uint64, to Point, reason string) error {
	lost := hole{first: first, from: s.at, to: to, term: s.term, reason: reason}
	s.at = to
	return s.visitor.damaged(lost)
}

func (s *scanner) tear(first uint64, size int64) error {
	if err := s.visitor.torn(first, s.at, size); err != nil {
		return err
	}
	return errTorn
}

// isTorn says whether a break here is before nothing that was synced.
func (s *scanner) isTorn() bool { return len(s.open) == 0 && s.at.Index >= s.proven }

// scanTail reads what follows the checkpoint.
func (s *scanner) scanTail() error {
	start := s.start()
	s.at = start.Point
	for _, first := range s.firsts {
		if first != start.first {
			if first <= s.at.Index {
				continue
			}
			if err := s.enter(first); err != nil {
				return err
			}
		}
		if err := s.withFile(first, func(_ vfs.File, w *window) error { return s.scanTailFile(first, w) }); err != nil {
			return err
		}
	}
	return s.closeByGuess()
}

// enter moves to the start of the next file.
func (s *scanner) enter(first uint64) error {
	s.at.Pos = 0
	switch n := len(s.open); {
	case n > 0:
		s.open[n-1].to.Index = first - 1
	case first == s.at.Index+1:
	case s.isTorn():
		return s.withFile(first, func(_ vfs.File, w *window) error { return s.tear(first, w.limit) })
	default:
		s.openHole(s.at.Index+1, 0, reasonMissing)
		s.open[0].to.Index = first - 1
	}
	s.at.Index = first - 1
	return nil
}

func (s *scanner) scanTailFile(first uint64, w *window) error {
	var r Record
	if len(s.open) > 0 {
		switch err := w.record(&r, 0); {
		case err == nil && r.Index == first && r.Offset >= s.at.Offset:
			if err := s.closeHoles(r.Offset); err != nil {
				return err
			}
		case err != nil && !errors.Is(err, errInvalid):
			return err
		}
	}
	for s.at.Pos < w.limit || s.at.Pos == 0 {
		err := w.next(&r, s.at)
		if errors.Is(err, errInvalid) && s.mayEndIn(first) {
			if onlyRoom, err := w.isBlank(s.at.Pos); onlyRoom || err != nil {
				return err
			}
		}
		switch {
		case err == nil:
			if err := s.take(first, w, &r); err != nil {
				return err
			}
		case !errors.Is(err, errInvalid):
			return err
		case s.at.Pos > 0 && s.exists(s.at.Index+1):
			return s.visitor.stray(first, s.at.Pos, w.limit)
		case s.isTorn():
			return s.tear(first, w.limit)
		default:
			if resumed, err := s.passBreak(first, w); !resumed || err != nil {
				return err
			}
		}
	}
	return nil
}

// mayEndIn says whether nothing shows that a file had more records than those read.
func (s *scanner) mayEndIn(first uint64) bool {
	return s.at.Pos > 0 && (s.exists(s.at.Index+1) || s.isTorn() || first == slices.Max(s.firsts))
}

// passBreak goes on to the next sound record of a file, if it has one.
func (s *scanner) passBreak(first uint64, w *window) (resumed bool, err error) {
	to, err := s.resume(w, func(Point) bool { return true })
	if errors.Is(err, errInvalid) {
		s.openHole(first, w.limit, reasonEnvelope)
		return false, nil
	}
	if err != nil {
		return false, err
	}
	s.open = append(s.open, hole{first: first, from: s.at, to: to, term: s.term, reason: reasonEnvelope})
	s.at = to
	return true, s.closeHoles(to.Offset)
}

// openHole starts a hole that runs to the end of a file.
func (s *scanner) openHole(first uint64, size int64, reason string) {
	to := s.at
	to.Pos = max(size, s.at.Pos+EnvelopeSize)
	s.open = append(s.open, hole{first: first, from: s.at, to: to, term: s.term, reason: reason})
}

// closeHoles ends the open holes before an offset. Nothing tells how several
// share their messages, so the first takes them all.
func (s *scanner) closeHoles(offset uint64) error {
	open := s.open
	s.open, s.at.Offset = nil, offset
	for i, h := range open {
		if h.to.Offset = offset; i > 0 {
			h.from.Offset = offset
		}
		if err := s.visitor.damaged(h); err != nil {
			return err
		}
	}
	return nil
}

// closeByGuess ends the holes that end the log. They take as many indexes and
// offsets as their bytes could hold, so that none is given out again.
func (s *scanner) closeByGuess() error {
	if len(s.open) == 0 {
		return nil
	}
	offset := s.at.Offset
	for i := range s.open {
		h := &s.open[i]
		h.guessed = true
		offset += uint64((h.to.Pos - h.from.Pos - EnvelopeSize) / wire.MessageHeaderSize)
	}
	last := &s.open[len(s.open)-1]
	last.to.Index = last.from.Index + uint64((last.to.Pos-last.from.Pos)/EnvelopeSize)
	s.at = last.to
	return s.closeHoles(offset)
}
