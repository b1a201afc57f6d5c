package shard

import (
	"errors"
	"fmt"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// replica is a partition as its replicator sees it.
type replica struct{ p *Partition }

var errClosed = errors.New("the log is closed")

func (r replica) Do(f func()) {
	r.p.shard.do(func() {
		if !r.p.closing {
			f()
			r.p.progress()
		}
	})
}

func (r replica) Lead(term uint64) {
	p := r.p
	if p.closing {
		return
	}
	p.stepDown()
	p.leading, p.term, p.readyAt = true, term, p.log.End().Index+1
	if r.Propose(nil); p.log.End().Index < p.readyAt {
		p.close(errors.New("a new leader could not append its first record"))
	}
}

func (r replica) Propose(membership []byte) {
	var c change = noChange{}
	if membership != nil {
		c = membershipChange(membership)
	}
	if p := r.p; p.leading {
		p.touch()
		p.proposeChange(&Write{Call: Call{Done: func() {}}, Sync: true}, c)
	}
}

func (r replica) Pause(paused bool) {
	if r.p.paused = paused && r.p.leading; !paused {
		r.p.letIn()
	}
}

func (r replica) Follow() { r.p.stepDown() }

func (r replica) Confirm(round uint64) {
	p, n := r.p, 0
	for n < len(p.unconfirmed) && p.unconfirmed[n].round <= round {
		n++
	}
	if n == 0 || !p.stillCurrent() {
		return
	}
	confirmed := p.unconfirmed[:n]
	if p.unconfirmed = p.unconfirmed[n:]; len(p.unconfirmed) == 0 {
		p.unconfirmed = nil
	}
	for _, read := range confirmed {
		read.plan.answer(p)
	}
}

func (r replica) Commit(index uint64) {
	p := r.p
	if n := p.countPendingUpTo(index); n > 0 && !p.closing {
		wasNew := p.applied.Index < p.readyAt
		p.touch()
		if p.commit(n); wasNew {
			p.letIn()
		}
	}
}

func (r replica) Append(entry replication.Entry) (mustSync bool, err error) {
	p := r.p
	switch {
	case p.closing:
		return false, errClosed
	case p.leading:
		return false, errors.New("a leader takes no entries")
	}
	record, err := segment.Decode(entry.Data)
	if err != nil {
		return false, err
	}
	if record.Index != entry.Index || record.Term != entry.Term || record.Skipped != 0 {
		return false, fmt.Errorf("entry %d of term %d holds record %d of term %d", entry.Index, entry.Term, record.Index, record.Term)
	}
	change, err := decodeChange(&record)
	if err != nil {
		return false, err
	}
	if record.Kind == segment.KindBatch && !p.env.Space.take(len(record.Body), lastReserve) {
		return false, errors.New("the disk is full")
	}
	p.touch()
	return record.MustSync, p.append(&record, change, nil)
}

func (r replica) Truncate(index uint64) error {
	p := r.p
	switch {
	case p.closing:
		return errClosed
	case p.leading:
		return errors.New("a leader keeps its records")
	case index < p.applied.Index:
		return fmt.Errorf("records up to %d are committed, and cannot be cut to %d", p.applied.Index, index)
	}
	kept, end := p.countPendingUpTo(index), p.applied
	if kept == len(p.pending) {
		return nil
	}
	if kept > 0 {
		end = p.pending[kept-1].end
	}
	// Applied state never saw these records, so this is the whole rollback.
	p.dropPending(kept, len(p.pending))
	p.syncTo = min(p.syncTo, end.Index)
	p.touch()
	err := p.log.Truncate(end)
	if err != nil {
		p.close(err)
	}
	return err
}

func (r replica) Bounds() replication.Bounds {
	log := r.p.log
	return replication.Bounds{First: log.FirstIndex(), Last: log.End().Index, Applied: r.p.applied.Index, Synced: log.Synced()}
}

func (r replica) Term(index uint64) (uint64, bool) { return r.p.log.Term(index) }

func (r replica) Membership() (applied []byte, pending []uint64) {
	for i := range r.p.pending {
		if _, is := r.p.pending[i].change.(membershipChange); is {
			pending = append(pending, r.p.pending[i].end.Index)
		}
	}
	return r.p.state.membership, pending
}

func (r replica) Entries(index uint64, maxBytes int) func() ([]replication.Entry, error) {
	view := r.p.log.View(r.p.log.End())
	return func() ([]replication.Entry, error) {
		records, err := view.Records(index, maxBytes)
		if damage, is := errors.AsType[*segment.Damage](err); is {
			r.Do(func() { r.p.noteDamage(damage) })
		}
		entries := make([]replication.Entry, len(records))
		for i := range records {
			entries[i] = entryOf(&records[i], records[i].Encode())
		}
		return entries, err
	}
}

// holdsBack says whether a request is to wait for a leader that is new, or is
// handing over. Refusing it would let the next one overtake it.
func (p *Partition) holdsBack(request Request) bool {
	if p.group == nil || !p.leading || !p.paused && p.applied.Index >= p.readyAt {
		return false
	}
	waits, _ := request.parks()
	return waits
}

// letIn delivers again what was held back.
func (p *Partition) letIn() {
	if p.group != nil && len(p.shard.park.waiting) > 0 {
		p.shard.unpark(func(key Key) bool { return key == p.key })
	}
}

// unconfirmed is a read that waits to learn that its leader still is one.
type unconfirmed struct {
	plan  *Plan
	round uint64
}

// mayRead says whether a plan can be answered now. If not, it is dealt with.
func (p *Partition) mayRead(plan *Plan) bool {
	if p.group == nil {
		return true
	}
	sure, round := p.group.MayRead()
	switch {
	case sure:
	case len(p.unconfirmed) == maxPending:
		p.env.refuse(&plan.Call, reasonBacklog)
	default:
		p.unconfirmed = append(p.unconfirmed, unconfirmed{plan, round})
	}
	return sure
}

// stepDown tells everyone who waits here to go elsewhere, or to ask again.
func (p *Partition) stepDown() {
	p.leading, p.paused = false, false
	p.dismissWriters(func(w *Write) { w.finish(wire.StatusOutcomeUnknown) })
	for _, read := range p.unconfirmed {
		p.env.refuse(&read.plan.Call, reasonNotLeader)
	}
	p.unconfirmed = nil
	p.wake(func(*Watch) bool { return true })
	p.letIn()
}
