package shard

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// This file brings a replica what it lacks from another: a whole log, or the
// damaged records of a segment.

func (r replica) Checkpoint() []byte {
	if !r.p.stateIsOwn() {
		return nil
	}
	return r.p.log.Export(r.p.applied, r.p.encodeState()).Encode()
}

// stateIsOwn is false while a catalog's log that was opened again is behind the
// catalog, whose snapshot would then pass for that of an earlier record.
func (p *Partition) stateIsOwn() bool {
	return !p.isCatalog() || p.applied.Index >= p.env.catalogApplied
}

// sink is a filler, or else the reason why there is none.
type sink struct {
	filler *segment.Filler
	err    error
}

func (s sink) Put(entries []replication.Entry) (uint64, error) {
	if s.err != nil {
		return 0, s.err
	}
	records := make([][]byte, len(entries))
	for i, entry := range entries {
		records[i] = entry.Data
	}
	return s.filler.Put(records)
}

func (s sink) Discard() {
	if s.err == nil {
		s.filler.Discard()
	}
}

func (r replica) Import(encoded []byte) replication.Sink {
	checkpoint, err := segment.DecodeCheckpoint(encoded)
	if err == nil {
		_, err = new(state).decode(checkpoint.State)
	}
	if err != nil {
		return sink{err: fmt.Errorf("the checkpoint is unreadable: %w", err)}
	}
	env := r.p.env
	staged := filepath.Join(env.Incoming, fmt.Sprintf("%s.%d", filepath.Base(r.p.dir), env.imports.Add(1)))
	return sink{filler: segment.Import(env.Store.FS, staged, &checkpoint)}
}

// Replacement is what a partition closes with when an import is to take its place.
type Replacement struct{ *segment.Filler }

func (Replacement) Error() string { return "another replica's copy replaces the log" }

func (r replica) Replace(imported replication.Sink) { r.p.close(Replacement{imported.(sink).filler}) }

// Mend tells a partition of damage that a read has met. It is answered at once:
// with StatusOK if another node may have the records.
type Mend struct {
	Call
	Damage *segment.Damage
}

func (*Mend) parks() (bool, int) { return false, 0 }

func (m *Mend) run(p *Partition) {
	if p.noteDamage(m.Damage) {
		m.finish(wire.StatusOK)
	} else {
		m.finish(wire.StatusCannotRead)
	}
}

// noteDamage keeps one finding for each segment, which bounds them.
func (p *Partition) noteDamage(damage *segment.Damage) (mendable bool) {
	if p.group == nil || !p.env.Replicator.HasPeers(p.key) || filepath.Dir(damage.File) != p.dir {
		return false
	}
	if !slices.ContainsFunc(p.damaged, func(known *segment.Damage) bool { return known.File == damage.File }) {
		p.damaged = append(p.damaged, damage)
		p.group.Damaged()
	}
	return true
}

func (r replica) Mend() replication.Sink {
	for p := r.p; len(p.damaged) > 0; {
		damage := p.damaged[0]
		p.damaged = p.damaged[1:]
		if filler := p.log.Mend(p.applied, damage); filler != nil {
			p.logger().Warn("asking the other replicas for damaged records", "error", damage)
			return sink{filler: filler}
		}
	}
	return nil
}
