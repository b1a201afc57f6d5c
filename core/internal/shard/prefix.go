package shard

import (
	"slices"

	"github.com/galgo-mq/galgo/core/internal/segment"
)

// Export is a Plan that also describes the applied log, for [DecodePrefix].
type Export struct {
	Plan
	Checkpoint []byte
}

func (e *Export) run(p *Partition) {
	done := e.Done
	e.Done = func() {
		// The rest of the state is about this cluster's sessions and nodes.
		kept := state{start: p.state.start, offsets: p.state.offsets, remote: p.view().Cold()}
		e.Checkpoint = p.log.Export(p.applied, kept.encode()).Encode()
		done()
	}
	e.Plan.run(p)
}

// Prefix is the committed part of a partition's log, while it is copied to
// become the log of another broker.
type Prefix struct {
	checkpoint segment.Checkpoint
	state      state
}

// DecodePrefix reads an Export's checkpoint.
func DecodePrefix(encoded []byte) (p *Prefix, err error) {
	p = &Prefix{}
	if p.checkpoint, err = segment.DecodeCheckpoint(encoded); err == nil {
		_, err = p.state.decode(p.checkpoint.State)
	}
	return p, err
}

// Localize makes the segments that are only in an object store files like the others.
func (p *Prefix) Localize() {
	cold := make([]segment.Mark, len(p.state.remote))
	for i, remote := range p.state.remote {
		cold[i] = remote.After
	}
	p.checkpoint.Segments, p.state.remote = slices.Concat(cold, p.checkpoint.Segments), nil
}

// Files returns the segments that are to be files.
func (p *Prefix) Files() []segment.Excerpt { return p.checkpoint.Excerpts() }

// Remote returns the segments that are to stay in an object store.
func (p *Prefix) Remote() []segment.Remote { return p.state.remote }

// Offsets returns the first that is kept, and the next to be given.
func (p *Prefix) Offsets() (start, end uint64) { return p.state.start, p.checkpoint.End.Offset }

// Trim gives up one of the files, and every segment before it.
func (p *Prefix) Trim(through segment.Excerpt) {
	trimChange{below: through.End.Offset}.apply(&p.state)
	c := &p.checkpoint
	for len(c.Segments) > 0 && c.Segments[0].Index < through.First {
		c.Segments = c.Segments[1:]
	}
	if len(c.Segments) == 0 {
		c.End.Pos = 0
	}
}

// Encode returns the checkpoint that goes with the files.
func (p *Prefix) Encode() []byte {
	p.checkpoint.State = p.state.encode()
	return p.checkpoint.Encode()
}

// CatalogCheckpoint returns that of a catalog's log that begins with a snapshot.
func CatalogCheckpoint(index uint64, snapshot []byte) []byte {
	c := segment.Checkpoint{State: append(new(state).encode(), segment.Section{Tag: sectionCatalog, Bytes: snapshot})}
	c.End.Index = index
	return c.Encode()
}
