package shard

import (
	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxOffsets bounds a partition's stored offsets, and its groups' generations.
const maxOffsets = 65536

func (s *StoreOffset) run(p *Partition) {
	change := offsetChange{s.Consumer, s.To}
	if s.Identity.MatchContent {
		s.Identity.Digest = wire.Checksum(change.encode())
	}
	if !p.isNew(&s.Write, 0) {
		return
	}
	stored, storedBy := p.storedAfterPending(s.Consumer)
	behind := s.ForwardOnly && stored.Exists && stored.Offset >= s.To.Offset
	switch {
	case s.Consumer.Group && s.Generation < p.generationAfterPending(s.Consumer.ID):
		s.finish(wire.StatusPartitionNotOwned)
	case s.If != nil && *s.If != stored:
		s.finish(wire.StatusNotAccepted)
	case !s.To.Exists && !stored.Exists:
		s.finish(wire.StatusOffsetNotFound)
	case s.To.Exists && !s.Unchecked && s.To.Offset >= p.log.End().Offset:
		s.finish(wire.StatusInvalidOffset)
	case !p.env.Space.take(segment.EnvelopeSize+consumerSize+len(s.Consumer.Name), lastReserve):
		p.env.refuse(&s.Call, reasonDiskFull)
	case behind && (s.Sync || s.Identity.HasRequest):
		// The higher offset may not be synced, and a receipt needs a record.
		p.proposeChange(&s.Write, offsetChange{s.Consumer, stored})
	case behind:
		s.Result = dedup.Result{Index: storedBy}
		p.answerOnceApplied(&s.Write, storedBy)
	case !stored.Exists && p.isFull(len(p.state.offsets)):
		s.finish(wire.StatusTooManyOffsets)
	default:
		p.proposeChange(&s.Write, change)
	}
}

func (c *Claim) run(p *Partition) {
	if !p.isNew(&c.Write, 0) {
		return
	}
	switch generation := p.generationAfterPending(c.Group); {
	case c.Generation != 0 && c.Generation < generation:
		c.finish(wire.StatusPartitionNotOwned)
	case c.Generation != 0 && generation == 0 && p.isFull(len(p.state.owners)):
		c.finish(wire.StatusTooManyOffsets)
	default:
		p.proposeChange(&c.Write, ownerChange{c.Group, c.Generation})
	}
}

// isFull says whether a table of that many applied entries may have no room
// once the pending records have added theirs.
func (p *Partition) isFull(applied int) bool {
	for i := range p.pending {
		switch c := p.pending[i].change.(type) {
		case offsetChange:
			if !p.state.stored(c.consumer).Exists {
				applied++
			}
		case ownerChange:
			applied++
		}
	}
	return applied >= maxOffsets
}

// storedAfterPending returns a stored offset as admission sees it, and a record
// by which it holds.
func (p *Partition) storedAfterPending(consumer Consumer) (Stored, uint64) {
	for i := len(p.pending) - 1; i >= 0; i-- {
		switch c := p.pending[i].change.(type) {
		case offsetChange:
			if c.consumer == consumer {
				return c.to, p.pending[i].end.Index
			}
		case ownerChange:
			if c.generation == 0 && consumer == (Consumer{Group: true, ID: c.group}) {
				return Stored{}, p.pending[i].end.Index
			}
		}
	}
	return p.state.stored(consumer), p.applied.Index
}

func (p *Partition) generationAfterPending(group uint32) uint64 {
	for i := len(p.pending) - 1; i >= 0; i-- {
		if c, is := p.pending[i].change.(ownerChange); is && c.group == group {
			return c.generation
		}
	}
	return p.state.owners[group]
}
