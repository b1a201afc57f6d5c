package segment

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/galgo-mq/galgo/internal/vfs"
)

// tail is what a log's directory holds after its checkpoint. It only reads.
type tail struct {
	disk       vfs.FS
	dir        string
	checkpoint Checkpoint
	// firsts names every segment file in the directory, in order.
	firsts []uint64
}

func findTail(disk vfs.FS, dir string, checkpoint Checkpoint) (*tail, error) {
	names, err := disk.List(dir)
	t := &tail{disk: disk, dir: dir, checkpoint: checkpoint}
	for _, name := range names {
		if first, ok := parseSegmentName(name, logSuffix); ok {
			t.firsts = append(t.firsts, first)
		}
	}
	return t, err
}

// place is a mark, and the segment that it is in. first is 0 in an empty log.
type place struct {
	Mark
	first uint64
}

func (t *tail) start() place {
	p := place{Mark: t.checkpoint.End}
	if n := len(t.checkpoint.Segments); n > 0 {
		p.first = t.checkpoint.Segments[n-1].Index + 1
	}
	return p
}

func (t *tail) path(first uint64) string { return segmentPath(t.dir, first, logSuffix) }

// withFile opens one segment for use. Its descriptor is outside the budget,
// and bounded by the number of logs that are opened at once.
func (t *tail) withFile(first uint64, use func(vfs.File, *window) error) error {
	opened, err := t.disk.Open(t.path(first))
	if err != nil {
		return err
	}
	defer opened.Close()
	size, err := opened.Size()
	if err != nil {
		return err
	}
	w := window{source: opened, limit: size}
	defer w.release()
	return use(opened, &w)
}

// step is one record met by walk.
type step struct {
	record Record
	before place
	file   vfs.File
	window *window
}

// walk visits the records that follow the checkpoint without a break, and
// returns the place after the last. A visitor's errInvalid is a break too.
func (t *tail) walk(visit func(*step) error) (place, error) {
	end := t.start()
	for at := end; ; at = (place{end.rolled(), end.Index + 1}) {
		if at.first != 0 {
			err := t.withFile(at.first, func(file vfs.File, w *window) error {
				s := step{before: at, file: file, window: w}
				for {
					if err := w.next(&s.record, s.before.Point); err != nil {
						return err
					}
					if err := visit(&s); err != nil {
						return err
					}
					s.before.Mark = s.before.past(&s.record)
					end = s.before
				}
			})
			if !errors.Is(err, errInvalid) {
				return end, err
			}
		}
		if _, exists := slices.BinarySearch(t.firsts, end.Index+1); !exists || at.first == end.Index+1 {
			return end, nil
		}
	}
}

// checkCovered fails if the segment that the checkpoint ends in is shorter
// than the checkpoint says.
func (t *tail) checkCovered() error {
	start := t.start()
	if start.first == 0 {
		return nil
	}
	damage := &Damage{File: t.path(start.first), To: unknownOffset, Reason: reasonMissing}
	damage.From = t.checkpoint.Segments[len(t.checkpoint.Segments)-1].Offset
	err := t.withFile(start.first, func(_ vfs.File, w *window) error {
		if w.limit < start.Pos {
			damage.Pos, damage.Reason = w.limit, "the file ends before synced data does"
			return damage
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return damage
	}
	return err
}

// beyond is what lies past a break in the records.
type beyond struct {
	// leftovers says that there is anything at all, and written that it is more
	// than the zeros that made room for records.
	leftovers, written bool
	// resumes is the place before the first sound record, if found.
	resumes place
	found   bool
	// synced is the furthest that any of those records says the log was synced.
	synced uint64
}

// lookBeyond searches everything after a break for sound records.
func (t *tail) lookBeyond(end place) (beyond, error) {
	var b beyond
	for _, first := range t.firsts {
		at := end.Point
		if first != end.first {
			if first <= end.Index {
				continue
			}
			at.Pos, b.leftovers, b.written = 0, true, true
		}
		err := t.withFile(first, func(_ vfs.File, w *window) (err error) {
			b.leftovers = b.leftovers || w.limit > at.Pos
			if blank, err := w.isBlank(at.Pos); blank || err != nil {
				return cmp.Or(err, errInvalid)
			}
			b.written = true
			for r := new(Record); ; at = at.past(r) {
				if at, err = w.search(r, at); err != nil {
					return err
				}
				if !b.found {
					b.resumes, b.found = place{Mark{at, end.Bytes}, first}, true
				}
				b.synced = max(b.synced, r.Synced)
			}
		})
		if !errors.Is(err, errInvalid) {
			return b, err
		}
	}
	return b, nil
}

// survey is what the envelopes of a tail say.
type survey struct {
	end place
	// proven is the last record that is known to have been synced.
	proven uint64
	beyond beyond
}

func (t *tail) survey() (s survey, err error) {
	s.proven = t.checkpoint.End.Index
	s.end, err = t.walk(func(met *step) error {
		s.proven = max(s.proven, met.record.Synced)
		return nil
	})
	if err == nil {
		s.beyond, err = t.lookBeyond(s.end)
		s.proven = max(s.proven, s.beyond.synced)
	}
	return s, err
}

// damage returns the damage that a survey found: a break before records that
// were synced. Any other break is a torn tail.
func (t *tail) damage(s survey) *Damage {
	if s.proven <= s.end.Index {
		return nil
	}
	at := s.end
	if s.beyond.resumes.first == at.Index+1 || at.first == 0 {
		at = place{at.rolled(), at.Index + 1}
	}
	return &Damage{File: t.path(at.first), Pos: at.Pos, From: at.Offset, To: s.beyond.resumes.Offset, Reason: reasonEnvelope}
}
