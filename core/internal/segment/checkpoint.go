package segment

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	CheckpointName    = "checkpoint"
	checkpointMagic   = "GALGOCKP"
	checkpointVersion = 1
	maxCheckpointSize = 1 << 30
	logSection        = 1
	termStartSize     = 8 + 8
)

// Checkpoint is a log's applied, synced state. Opening the log replays only
// what follows it.
//
//	magic, version, count, (tag, length, bytes)..., checksum
//	the log's own section: end, count, term starts, count, segments
type Checkpoint struct {
	End   Mark
	Terms []TermStart
	// Segments holds, for each segment, where the one before it ends.
	Segments []Mark
	// State is the caller's. Its tags start at 2.
	State []Section
}

// Section is one part of a checkpoint.
type Section struct {
	Tag   uint32
	Bytes []byte
}

// Encode returns the checkpoint as it is stored, and as it is sent to a replica.
func (c *Checkpoint) Encode() []byte {
	var log fields.Writer
	c.End.write(&log)
	log.Count(len(c.Terms))
	for _, start := range c.Terms {
		log.U64(start.Index)
		log.U64(start.Term)
	}
	log.Count(len(c.Segments))
	for _, after := range c.Segments {
		after.write(&log)
	}

	w := fields.Writer(checkpointMagic)
	w.U32(checkpointVersion)
	w.Count(1 + len(c.State))
	for _, section := range append([]Section{{logSection, log}}, c.State...) {
		w.U32(section.Tag)
		w.Bytes(section.Bytes)
	}
	w.U64(wire.Checksum(w))
	return w
}

// DecodeCheckpoint is the reverse of Encode. A count or a length that the
// bytes cannot hold gives fields.ErrTruncated, before anything is allocated.
// The sections point into b.
func DecodeCheckpoint(b []byte) (Checkpoint, error) {
	log, err := readSections(b, func(Section) {})
	if err != nil {
		return Checkpoint{}, err
	}
	if err := checkLogCounts(log); err != nil {
		return Checkpoint{}, err
	}
	if le.Uint64(b[len(b)-8:]) != wire.Checksum(b[:len(b)-8]) {
		return Checkpoint{}, errors.New("wrong checksum")
	}

	r := fields.NewReader(log)
	c := Checkpoint{End: readMark(r)}
	for range r.Count(termStartSize) {
		c.Terms = append(c.Terms, TermStart{r.U64(), r.U64()})
	}
	n := r.Count(markSize)
	c.Segments = slices.Grow(c.Segments, n)
	for range n {
		c.Segments = append(c.Segments, readMark(r))
	}
	for i, after := range c.Segments {
		end := c.segmentEnd(i)
		r.Require(after.Index < end.Index && after.Offset <= end.Offset)
	}
	if err := r.Finish(); err != nil {
		return Checkpoint{}, err
	}
	_, err = readSections(b, func(section Section) { c.State = append(c.State, section) })
	return c, err
}

// readSections returns the log's own section, and visits the others.
func readSections(b []byte, visit func(Section)) (log []byte, err error) {
	r := fields.NewReader(b)
	var magic [len(checkpointMagic)]byte
	r.Raw(magic[:])
	r.Require(string(magic[:]) == checkpointMagic)
	r.Require(r.U32() == checkpointVersion)
	n := r.Count(8)
	r.Require(n > 0 && r.U32() == logSection)
	log = r.Bytes()
	for ; n > 1 && !r.Failed(); n-- {
		visit(Section{r.U32(), r.Bytes()})
	}
	r.Skip(8)
	return log, r.Finish()
}

func checkLogCounts(log []byte) error {
	r := fields.NewReader(log)
	r.Skip(markSize)
	r.SkipList(termStartSize)
	r.SkipList(markSize)
	return r.Finish()
}

// segmentEnd returns where the i-th segment ends, as far as c covers it.
func (c *Checkpoint) segmentEnd(i int) Mark {
	if i+1 < len(c.Segments) {
		return c.Segments[i+1]
	}
	return c.End
}

// readCheckpoint returns the zero Checkpoint if the log has none yet.
func readCheckpoint(disk vfs.FS, dir string) (Checkpoint, error) {
	path := filepath.Join(dir, CheckpointName)
	b, err := vfs.ReadFile(disk, path, maxCheckpointSize)
	if errors.Is(err, fs.ErrNotExist) {
		return Checkpoint{}, nil
	}
	if err != nil {
		return Checkpoint{}, err
	}
	c, err := DecodeCheckpoint(b)
	if err != nil {
		return Checkpoint{}, checkpointDamage(dir, err)
	}
	return c, nil
}

func checkpointDamage(dir string, cause error) *Damage {
	return &Damage{File: filepath.Join(dir, CheckpointName), Reason: cause.Error()}
}

func writeCheckpoint(disk vfs.FS, dir string, c *Checkpoint) error {
	return vfs.ReplaceFile(disk, filepath.Join(dir, CheckpointName), c.Encode())
}
