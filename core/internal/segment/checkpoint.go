package segment

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	checkpointName    = "checkpoint"
	checkpointMagic   = "GALGOCKP"
	checkpointVersion = 1
	maxCheckpointSize = 1 << 30
	logSection        = 1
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
// bytes cannot hold gives fields.ErrTruncated, before anything is allocated
// for it. The sections point into b.
func DecodeCheckpoint(b []byte) (Checkpoint, error) {
	r := fields.NewReader(b)
	var magic [len(checkpointMagic)]byte
	r.Raw(magic[:])
	r.Require(string(magic[:]) == checkpointMagic)
	r.Require(r.U32() == checkpointVersion)
	var sections []Section
	for n := r.Count(8); n > 0 && !r.Failed(); n-- {
		sections = append(sections, Section{r.U32(), r.Bytes()})
	}
	checksum := r.U64()
	r.Require(len(sections) > 0 && sections[0].Tag == logSection)
	if err := r.Finish(); err != nil {
		return Checkpoint{}, err
	}
	if checksum != wire.Checksum(b[:len(b)-8]) {
		return Checkpoint{}, errors.New("wrong checksum")
	}

	r = fields.NewReader(sections[0].Bytes)
	c := Checkpoint{End: readMark(r), State: sections[1:]}
	for range r.Count(16) {
		c.Terms = append(c.Terms, TermStart{r.U64(), r.U64()})
	}
	for range r.Count(markSize) {
		c.Segments = append(c.Segments, readMark(r))
	}
	if err := r.Finish(); err != nil {
		return Checkpoint{}, fmt.Errorf("log section: %w", err)
	}
	return c, nil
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
	path := filepath.Join(dir, checkpointName)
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
	return &Damage{File: filepath.Join(dir, checkpointName), Reason: cause.Error()}
}

func writeCheckpoint(disk vfs.FS, dir string, c *Checkpoint) error {
	return vfs.ReplaceFile(disk, filepath.Join(dir, checkpointName), c.Encode())
}
