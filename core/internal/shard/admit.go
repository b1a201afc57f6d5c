package shard

import (
	"errors"
	"sort"

	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/bufpool"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxPending bounds a partition's uncommitted records, and the repeats that
// wait for any one of them.
const maxPending = 4096

// serves says whether the partition may answer a call, and refuses it if not.
func (p *Partition) serves(call *Call) bool {
	if !p.leading {
		p.env.refuse(call, reasonNotLeader)
		return false
	}
	p.touch()
	return true
}

// isNew says whether a write is to be appended. If not, it is answered, at
// once or along with the write that it repeats.
func (p *Partition) isNew(w *Write, messages uint32) bool {
	if !p.serves(&w.Call) {
		return false
	}
	switch verdict := p.state.dedup.Judge(&dedup.Write{Identity: w.Identity, Messages: messages}, p.inFlight); {
	case verdict.Refusal != wire.StatusOK:
		w.finish(verdict.Refusal)
	case verdict.Repeat:
		p.env.Counters.Duplicates.Add(1)
		w.Result, w.Repeat = verdict.Result, true
		p.answerOnceApplied(w, verdict.Result.Index)
	case len(p.pending) >= maxPending:
		p.env.refuse(&w.Call, reasonBacklog)
	default:
		return true
	}
	return false
}

// answerOnceApplied lets w share the fate of an earlier record.
func (p *Partition) answerOnceApplied(w *Write, index uint64) {
	if index <= p.applied.Index {
		w.finish(wire.StatusOK)
		return
	}
	first := &p.pending[p.countPendingUpTo(index-1)]
	if len(first.repeats) == maxPending {
		w.finish(wire.StatusOutcomeUnknown)
		return
	}
	first.repeats = append(first.repeats, w)
}

func (p *Partition) countPendingUpTo(index uint64) int {
	return sort.Search(len(p.pending), func(i int) bool { return p.pending[i].end.Index > index })
}

func (a *Append) run(p *Partition) {
	header := a.Batch.Header()
	a.Identity.HasProducer, a.Identity.Producer = header.HasProducer, header.Producer
	if a.Identity.MatchContent {
		a.Identity.Digest = header.Checksum
	}
	if !p.isNew(&a.Write, header.Count) {
		return
	}
	if a.OnlyRepeat {
		a.finish(wire.StatusNotFound)
		return
	}
	if !p.env.Space.take(len(a.Batch.Bytes()), reserve) {
		p.env.refuse(&a.Call, reasonDiskFull)
		return
	}
	record := segment.Record{Kind: segment.KindBatch, Messages: header.Count, Body: a.Batch.Bytes()}
	p.place(&record)
	a.Batch.Stamp(p.key.Partition, record.Offset, record.Time)
	p.propose(&a.Write, &record, nil)
}

func (c *Command) run(p *Partition) {
	switch {
	case !p.isCatalog() || len(c.Body) > segment.MaxControlBody:
		c.finish(wire.StatusInvalidCommand)
	case p.isNew(&c.Write, 0):
		c.Sync = true
		p.proposeChange(&c.Write, commandChange(c.Body))
	}
}

func (p *Partition) place(r *segment.Record) {
	r.Term = p.term
	p.log.Place(r, uint64(max(p.env.Clock.Now().UnixMicro(), 0)), p.segmentSize)
}

func (p *Partition) proposeChange(w *Write, c change) {
	record := segment.Record{Kind: c.kind(), Body: c.encode()}
	p.place(&record)
	p.propose(w, &record, c)
}

// propose appends a placed record, and has w answered when it is applied.
func (p *Partition) propose(w *Write, r *segment.Record, c change) {
	r.Identity, r.MustSync = w.Identity, w.Sync
	w.Result = dedup.Result{Index: r.Index, Offset: r.Offset}
	switch err := p.append(r, c, w); {
	case errors.Is(err, segment.ErrBroken):
		w.finish(wire.StatusOutcomeUnknown)
	case errors.Is(err, segment.ErrNoDescriptor):
		p.env.refuse(&w.Call, reasonDescriptors)
	case err != nil:
		p.logger().Error("a write failed and was undone", "error", err)
		p.env.refuse(&w.Call, reasonWriteFailed)
	case p.group != nil:
		memory := bufpool.Get(segment.EnvelopeSize + len(r.Body))
		p.group.Proposed(entryOf(r, r.EncodeInto(memory.Bytes)), memory)
		p.progress()
	default:
		p.commitDurable()
		p.progress()
	}
}

// append adds a record, a leader's or a follower's, to the log and to pending.
func (p *Partition) append(r *segment.Record, c change, writer *Write) error {
	err := p.log.Append(r)
	if errors.Is(err, segment.ErrNoDescriptor) {
		p.shard.shedDescriptors()
		err = p.log.Append(r)
	}
	if errors.Is(err, segment.ErrBroken) {
		p.close(err)
	}
	if err != nil {
		return err
	}
	p.addPending(r, p.log.End(), c, writer)
	// A sealed segment keeps its descriptor until it is synced.
	if r.MustSync || r.Roll && r.Index > 1 {
		p.syncTo = r.Index
	}
	return nil
}

func entryOf(r *segment.Record, encoded []byte) replication.Entry {
	return replication.Entry{Index: r.Index, Term: r.Term, MustSync: r.MustSync, Gap: r.Kind == segment.KindGap, Data: encoded}
}
