package segment

import "slices"

// A checkpoint is due after this much, which bounds the replay at a restart.
const (
	checkpointBytes   = 256 << 20
	checkpointRecords = 100_000
)

// Save is a checkpoint on its way to the disk.
type Save struct {
	dir        *directory
	checkpoint Checkpoint
	files      []*file
	doomed     []*file
}

// Saved returns the index of the last record that a checkpoint covers.
func (l *Log) Saved() uint64 { return l.saved.Index }

// SaveDue says whether a log that is applied up to a mark, and has given up
// the messages below start, has gone long enough without a checkpoint.
func (l *Log) SaveDue(applied Mark, start uint64) bool {
	if applied.Bytes-l.saved.Bytes >= checkpointBytes || applied.Index-l.saved.Index >= checkpointRecords {
		return true
	}
	files := l.filesUpTo(applied)
	if len(files) < 2 {
		return false
	}
	// A checkpoint lists every segment, so the more there are, the more rolls
	// share one.
	rolledEnough := files[len(files)-1-len(files)/16].after.Index >= l.saved.Index
	return rolledEnough || files[1].after.Offset <= start
}

// Evict has the next checkpoint give up the files that end at or before a
// record. The applied state must list a remote copy of each.
func (l *Log) Evict(upTo uint64) { l.evicted = max(l.evicted, upTo) }

// Evicting says whether files wait for a checkpoint to go.
func (l *Log) Evicting() bool { return len(l.doomed) > 0 || l.countEvicted(l.files) > 0 }

func (l *Log) countEvicted(files []*file) int {
	if l.evicted == 0 {
		return 0
	}
	return lastFileBefore(files, func(p Point) bool { return p.Index <= l.evicted })
}

// BeginSave prepares a checkpoint of the state at an applied mark, without the
// sealed segments that are evicted or hold nothing from start on. It may run
// only once the log is synced that far, and one at a time.
func (l *Log) BeginSave(applied Mark, start uint64, state []Section) *Save {
	files := l.filesUpTo(applied)
	trimmed := max(countTrimmed(files, start), l.countEvicted(files))
	if trimmed > 0 {
		l.doomed = append(l.doomed, files[:trimmed]...)
		l.files, files = slices.Clone(l.files[trimmed:]), files[trimmed:]
		l.terms = l.terms[max(countTermsUpTo(l.terms, files[0].after.Index)-1, 0):]
	}
	s := &Save{dir: l.dir, files: files, doomed: l.doomed}
	s.checkpoint = Checkpoint{End: applied, Terms: slices.Clone(l.terms[:countTermsUpTo(l.terms, applied.Index)]), State: state}
	for _, f := range files {
		s.checkpoint.Segments = append(s.checkpoint.Segments, f.after)
	}
	return s
}

// Index returns how far the log must be synced before s runs.
func (s *Save) Index() uint64 { return s.checkpoint.End.Index }

// Run writes the indexes and the checkpoint, and only then removes what was
// trimmed. A failure loses nothing; a later Save does the work.
func (s *Save) Run() error {
	for i, f := range s.files {
		if err := f.saveIndex(s.checkpoint.segmentEnd(i).Pos); err != nil {
			return err
		}
	}
	if err := writeCheckpoint(s.dir.store.FS, s.dir.path, &s.checkpoint); err != nil {
		return err
	}
	s.dir.store.Counters.Checkpoints.Add(1)
	for _, f := range s.doomed {
		if err := f.remove(); err != nil {
			return err
		}
	}
	return nil
}

// EndSave records that s succeeded.
func (l *Log) EndSave(s *Save) { l.saved, l.doomed = s.checkpoint.End, nil }
