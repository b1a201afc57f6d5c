package segment

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path/filepath"

	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxGapSize keeps a gap no larger than a batch, as a replica reads it whole.
const maxGapSize = EnvelopeSize + wire.MaxRequestSize

// Repair does what the findings announce. It calls keep with the path of each
// file before it replaces or removes that.
//
// A gap takes the very bytes, indexes and offsets of the hole that it fills, so
// nothing else in the log or its checkpoint moves. Each file changes in one
// step, last segment first and the checkpoint at the end. So whatever stopped
// the log from opening still does until the rest is done, and after an
// interruption a new inspection finds the work that is left.
func (a *Audit) Repair(keep func(path string) error) error {
	if a.Unrepairable != "" {
		return errors.New(a.Unrepairable)
	}
	if a.lost != "" {
		return a.startAfresh(keep)
	}
	for holes := a.holes; len(holes) > 0; {
		n := len(holes) - 1
		for n > 0 && holes[n-1].first == holes[n].first {
			n--
		}
		if err := a.fill(holes[n:], keep); err != nil {
			return err
		}
		holes = holes[:n]
	}
	for _, first := range a.wrongIndexes {
		if err := a.discard(segmentPath(a.dir, first, indexSuffix), keep); err != nil {
			return err
		}
	}
	if a.replaced != 0 {
		return a.evict(keep)
	}
	if !a.checkpointLost {
		return nil
	}
	path := filepath.Join(a.dir, CheckpointName)
	if a.restart.End.Index == 0 {
		return a.discard(path, keep)
	}
	if err := keep(path); err != nil {
		return err
	}
	return writeCheckpoint(a.disk, a.dir, &a.restart)
}

// evict saves a checkpoint without the files that remote copies replace. The
// next start removes those.
func (a *Audit) evict(keep func(string) error) error {
	for _, path := range []string{segmentPath(a.dir, a.replaced, logSuffix), filepath.Join(a.dir, CheckpointName)} {
		if err := keep(path); err != nil {
			return err
		}
	}
	return writeCheckpoint(a.disk, a.dir, &a.evicted)
}

// startAfresh leaves an empty log. The witness goes last, and keeps it closed until then.
func (a *Audit) startAfresh(keep func(string) error) error {
	parent := filepath.Dir(a.dir)
	if err := errors.Join(a.disk.Mkdir(parent), a.disk.Mkdir(a.dir)); err != nil {
		return err
	}
	t, err := findTail(a.disk, a.dir, Checkpoint{})
	if err != nil {
		return err
	}
	for _, first := range t.firsts {
		if err := a.discard(t.path(first), keep); err != nil {
			return err
		}
	}
	return a.lost.Remove(a.disk)
}

func (a *Audit) discard(path string, keep func(string) error) error {
	if err := keep(path); err != nil {
		return err
	}
	if err := a.disk.Remove(path); err != nil {
		return err
	}
	return a.disk.SyncDir(a.dir)
}

// fill replaces one segment with a copy that has gaps for its holes.
func (a *Audit) fill(holes []hole, keep func(string) error) error {
	path := segmentPath(a.dir, holes[0].first, logSuffix)
	if err := keep(path); err != nil {
		return err
	}
	// The index may point into what becomes a gap.
	if err := a.discard(segmentPath(a.dir, holes[0].first, indexSuffix), keep); err != nil {
		return err
	}
	original, err := a.disk.Open(path)
	var size int64
	if err == nil {
		defer original.Close()
		size, err = original.Size()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return vfs.ReplaceFileWith(a.disk, path, func(draft vfs.File) error {
		var pos int64
		for _, h := range holes {
			if err := vfs.CopyRange(draft, original, pos, h.from.Pos); err != nil {
				return err
			}
			if err := writeGaps(draft, h); err != nil {
				return err
			}
			pos = h.to.Pos
		}
		if err := vfs.CopyRange(draft, original, pos, size); err != nil {
			return err
		}
		return draft.Truncate(max(pos, size))
	})
}

// writeGaps writes the envelopes of the fewest gaps that fill a hole. Their
// bodies stay unwritten, and so take no space on most disks.
func writeGaps(file io.WriterAt, h hole) error {
	size, indexes, messages := uint64(h.to.Pos-h.from.Pos), h.to.Index-h.from.Index, h.to.Offset-h.from.Offset
	needed := 1 + max(max(indexes, messages)/math.MaxUint32, size/math.MaxUint32)
	possible := min(indexes, size/EnvelopeSize)
	if !hasRoomForGap(h.from, h.to) || needed > possible {
		return fmt.Errorf("no gap can stand for records %d to %d in %d bytes", h.from.Index+1, h.to.Index, size)
	}
	at := h.from
	for left := min(max(needed, 1+(size-1)/maxGapSize), possible); left > 0; left-- {
		gap := Record{
			Kind: KindGap, MustSync: true, Roll: at.Pos == 0,
			Index: at.Index + 1, Term: max(h.term, 1), Synced: at.Index, Time: h.to.Time, Offset: at.Offset,
			Skipped:  uint32((h.to.Index-at.Index)/left - 1),
			Messages: uint32((h.to.Offset - at.Offset) / left),
			Length:   uint32(uint64(h.to.Pos-at.Pos)/left - EnvelopeSize),
		}
		var envelope [EnvelopeSize]byte
		gap.put(envelope[:], at.Pos)
		if _, err := file.WriteAt(envelope[:], at.Pos); err != nil {
			return err
		}
		at = at.past(&gap)
	}
	return nil
}
