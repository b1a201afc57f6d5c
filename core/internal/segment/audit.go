package segment

import (
	"errors"
	"io/fs"
	"math"
	"slices"

	"github.com/galgo-mq/galgo/internal/vfs"
)

// Inspection says how to read a closed log.
type Inspection struct {
	FS  vfs.FS
	Dir string
	// Witness is the log's, if it has a place for one.
	Witness Witness
	// CheckState returns the remote segments in a checkpoint's sections, or
	// fails if those cannot be read.
	CheckState func([]Section) ([]Remote, error)
	// StateFrom returns the sections of a log that has given up its messages
	// below start, and knows nothing else.
	StateFrom func(start uint64) []Section
	// Commands says that a record makes sense only after all those before it,
	// as in the catalog. A repair then never skips one: it keeps a prefix.
	Commands bool

	// SkipBelow passes over the segments that end before an offset. The Audit is
	// then no basis for a repair.
	SkipBelow uint64
	// OnRecord and OnFinding, unless nil, hear of everything in the log's order.
	// An error from either ends the inspection.
	OnRecord  func(file string, pos int64, r *Record) error
	OnFinding func(Finding) error
}

// Audit is what a closed log holds, and what is wrong with it.
type Audit struct {
	// Records and Messages count the sound ones, and Bytes is their size.
	Records, Messages, Bytes uint64
	// Next is the offset after the last message.
	Next     uint64
	Findings []Finding
	// Remote is the remote segments that the checkpoint lists, which are not read.
	Remote []Remote
	// Unrepairable, unless empty, says why Repair cannot help.
	Unrepairable string
	// RollsBack says that a command is lost, and that Repair gives up every later one.
	RollsBack bool

	disk vfs.FS
	dir  string
	// What Repair does: it fills the holes, removes the wrong indexes, and
	// replaces a lost checkpoint with restart, or with none if that is zero.
	holes          []hole
	wrongIndexes   []uint64
	checkpointLost bool
	restart        Checkpoint
	// replaced is the last damaged segment that has a remote copy, and evicted
	// the checkpoint that gives up the files as far as that.
	replaced uint64
	evicted  Checkpoint
	// lost is the witness of a log that is gone. Repair then only starts afresh.
	lost Witness
}

// Damaged says whether any finding is more than harmless.
func (a *Audit) Damaged() bool {
	for _, found := range a.Findings {
		if !found.Harmless {
			return true
		}
	}
	return false
}

// auditor turns a scan into an Audit.
type auditor struct {
	Inspection
	*Audit
	scanner scanner
	// unmet holds the points of the current segment's index that no record has
	// ended at yet.
	unmet []Point
}

// Inspect reads every byte of a closed log, and changes nothing. It fails only
// if the disk does.
func Inspect(in Inspection) (*Audit, error) {
	a := &auditor{Inspection: in, Audit: &Audit{disk: in.FS, dir: in.Dir}}
	if err := in.Witness.Check(in.FS, in.Dir); errors.Is(err, ErrLost) {
		a.lost = in.Witness
		return a.Audit, a.report(Finding{Damage: Damage{File: in.Dir, To: unknownOffset, Reason: err.Error()}, Repair: repairAfresh})
	} else if err != nil {
		return nil, err
	}
	if err := a.prepare(); err != nil {
		return nil, err
	}
	checkpoint := &a.scanner.checkpoint
	for i := range checkpoint.Segments {
		if checkpoint.segmentEnd(i).Offset < in.SkipBelow {
			continue
		}
		if err := a.auditCovered(i); err != nil {
			return nil, err
		}
	}
	if err := a.scanner.scanTail(); err != nil && !errors.Is(err, errTorn) {
		return nil, err
	}
	a.Next = a.scanner.at.Offset
	return a.Audit, nil
}

// prepare reads the checkpoint, and finds out how far the log was synced.
func (a *auditor) prepare() error {
	checkpoint, err := readCheckpoint(a.FS, a.Dir)
	damage, damaged := errors.AsType[*Damage](err)
	switch {
	case errors.Is(err, vfs.ErrTooLarge):
		damage = checkpointDamage(a.Dir, err)
	case err != nil && !damaged:
		return err
	case err == nil:
		if a.Remote, err = a.CheckState(checkpoint.State); err != nil {
			damage, checkpoint, a.Remote = checkpointDamage(a.Dir, err), Checkpoint{}, nil
		}
	}
	t, err := findTail(a.FS, a.Dir, checkpoint)
	if err != nil {
		return err
	}
	later, err := t.lookBeyond(t.start())
	if err != nil {
		return err
	}
	a.scanner = scanner{tail: t, visitor: a, proven: max(checkpoint.End.Index, later.synced)}
	if n := len(checkpoint.Terms); n > 0 {
		a.scanner.term = checkpoint.Terms[n-1].Term
	}
	if damage != nil {
		damage.Reason = "the checkpoint cannot be read (" + damage.Reason + ")"
	} else if checkpoint.End.Index == 0 && later.synced > 0 && t.firsts[0] > 1 {
		damage = checkpointDamage(a.Dir, errors.New("the log lacks its first segment, and has no checkpoint that gave it up"))
	}
	if damage == nil {
		return nil
	}
	return a.loseCheckpoint(damage, later)
}

// loseCheckpoint plans to replay the log from its first file. With the
// checkpoint went the proof of what was synced, so no break counts as torn.
func (a *auditor) loseCheckpoint(damage *Damage, records beyond) error {
	a.checkpointLost, a.scanner.proven = true, math.MaxUint64
	size, err := sizeOf(a.FS, damage.File)
	if err != nil {
		return err
	}
	found := Finding{Damage: *damage, End: size, Repair: repairReplayAll}
	switch firsts := a.scanner.firsts; {
	case len(firsts) == 0 || firsts[0] > 1 && !records.found:
		a.Unrepairable = "no record is left that tells where the log had come to"
	case firsts[0] > 1:
		a.restart.End.Point = Point{Index: firsts[0] - 1, Offset: records.resumes.Offset}
		a.restart.State = a.StateFrom(a.restart.End.Offset)
		a.scanner.checkpoint = a.restart
		found.To, found.Repair = a.restart.End.Offset, repairReplayFrom(a.restart.End.Offset)
		if a.Commands {
			a.Unrepairable = "its early commands were kept only in the checkpoint"
		}
	}
	return a.report(found)
}

// sizeOf returns 0 for a missing file.
func sizeOf(disk vfs.FS, path string) (int64, error) {
	file, err := disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.Size()
}

// auditCovered scans a segment that the checkpoint lists, and checks its index.
func (a *auditor) auditCovered(i int) error {
	checkpoint := &a.scanner.checkpoint
	f := (&directory{store: &Store{FS: a.FS}, path: a.Dir}).newFile(checkpoint.Segments[i])
	var sound bool
	a.unmet, sound = f.readIndex(checkpoint.segmentEnd(i).Pos)
	holes, replaced := len(a.holes), a.replaced
	if err := a.scanner.scanCovered(i); err != nil {
		return err
	}
	wrong := sound && len(a.unmet) > 0 && len(a.holes) == holes && a.replaced == replaced
	if a.unmet = nil; sound && !wrong {
		return nil
	}
	path := segmentPath(a.Dir, f.first(), indexSuffix)
	size, err := sizeOf(a.FS, path)
	if size == 0 || err != nil {
		return err
	}
	found := Finding{Damage: Damage{File: path, Reason: "the index is stale or garbled, and is rebuilt when it is next needed"}, End: size, Harmless: true}
	if wrong {
		a.wrongIndexes = append(a.wrongIndexes, f.first())
		found.Reason, found.Repair, found.Harmless = "the index does not match its segment", repairIndex, false
	}
	return a.report(found)
}

func (a *auditor) sound(first uint64, at Point, r *Record) error {
	past := at.past(r)
	if len(a.unmet) > 0 && a.unmet[0] == past {
		a.unmet = a.unmet[1:]
	}
	a.Records++
	a.Bytes += uint64(r.size())
	if r.Kind == KindBatch {
		a.Messages += uint64(r.Messages)
	}
	if a.OnRecord != nil {
		if err := a.OnRecord(a.scanner.path(first), at.Pos, r); err != nil {
			return err
		}
	}

	whole := hole{first: first, from: at, to: past, term: r.Term}
	found := a.findingAt(whole)
	switch {
	case a.RollsBack:
		a.giveUp(whole)
		found.Reason, found.Repair = "these records are sound, but follow lost ones", repairLaterCommands
	case r.Kind != KindGap:
		return nil
	case a.Commands && a.checkpointLost:
		// Perhaps only the checkpoint knew what these commands had done.
		whole.reason = "an earlier repair gave up these records, and the checkpoint no longer stands in for them"
		return a.damaged(whole)
	default:
		found.Reason, found.Harmless = "an earlier repair gave up these records", true
	}
	a.note(found)
	return nil
}

func (a *auditor) damaged(h hole) error {
	checkpoint := &a.scanner.checkpoint
	covered := h.to.Index <= checkpoint.End.Index
	if a.Commands {
		h.from.Offset, h.to.Offset = 0, 0
	}
	found := a.findingAt(h)
	switch {
	case covered && a.replaceByCopy(h.first):
		found.Repair = repairByCopy
		return a.report(found)
	case a.Commands && covered:
		found.Repair = repairCoveredCommands
	case a.Commands:
		found.Repair, a.RollsBack = repairRollBack, true
		if h.from.Index == 0 {
			a.Unrepairable = "its first command is lost, so nothing of it would be left"
		}
	case covered:
		found.Repair = repairCovered
	case h.guessed:
		found.Repair = repairGuessed
	default:
		found.Repair = repairUncovered
	}
	if h.to.Index == checkpoint.End.Index && (h.reason == reasonMissing || h.reason == reasonShort) {
		found.Repair += repairUnknownEnd
	}
	if !covered && h.reason == reasonMissing {
		found.End = 0
	}
	a.giveUp(h)
	return a.report(found)
}

// replaceByCopy plans to give up a segment's file, and those before it, if it has a remote copy.
func (a *auditor) replaceByCopy(first uint64) bool {
	if !slices.ContainsFunc(a.Remote, func(r Remote) bool { return r.After.Index+1 == first }) {
		return false
	}
	a.replaced, a.evicted = first, a.scanner.checkpoint
	a.evicted.Segments = slices.DeleteFunc(slices.Clone(a.evicted.Segments), func(after Mark) bool { return after.Index < first })
	return true
}

func (a *auditor) stray(first uint64, pos, end int64) error {
	return a.report(Finding{
		Damage: Damage{File: a.scanner.path(first), Pos: pos, Reason: "stray bytes follow the segment's last record, and are never read"},
		End:    end, Harmless: true,
	})
}

func (a *auditor) torn(first uint64, at Point, end int64) error {
	return a.report(Finding{
		Damage: Damage{
			File: a.scanner.path(first), Pos: at.Pos, From: at.Offset, To: unknownOffset,
			Reason: "a torn tail: a crash cut a write short, and the next start drops the log from here on",
		},
		End: end, Harmless: true,
	})
}

func (a *auditor) findingAt(h hole) Finding {
	return Finding{
		Damage: Damage{File: a.scanner.path(h.first), Pos: h.from.Pos, From: h.from.Offset, To: h.to.Offset, Reason: h.reason},
		End:    h.to.Pos, FirstRecord: h.from.Index + 1, LastRecord: h.to.Index,
	}
}

// giveUp adds a hole for Repair to fill. It joins the one before, unless the
// checkpoint ends between them and so needs a record to end there.
func (a *auditor) giveUp(h hole) {
	joinable := h.from.Index != a.scanner.checkpoint.End.Index
	if n := len(a.holes); joinable && n > 0 && a.holes[n-1].first == h.first && a.holes[n-1].to.Pos == h.from.Pos {
		a.holes[n-1].to = h.to
		return
	}
	a.holes = append(a.holes, h)
}

// note adds a finding, or extends the last if it goes on from that.
func (a *auditor) note(found Finding) {
	if n := len(a.Findings); n > 0 && a.Findings[n-1].continuesWith(&found) {
		last := &a.Findings[n-1]
		last.End, last.To, last.LastRecord = found.End, found.To, found.LastRecord
		return
	}
	a.Findings = append(a.Findings, found)
}

// report is note, for what OnRecord does not show.
func (a *auditor) report(found Finding) error {
	a.note(found)
	if a.OnFinding == nil {
		return nil
	}
	return a.OnFinding(found)
}
