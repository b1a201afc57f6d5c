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

func (r replica) Do(f func(replication.Log)) {
	r.p.shard.do(func() {
		if !r.p.closing {
			f(r)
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
	p.touch()
	p.leading, p.term, p.readyAt = true, term, p.log.End().Index+1
	first := &Write{Sync: true}
	first.Done = func() {
		if first.Status == wire.StatusNotAccepted {
			p.close(errors.New("a new leader could not append its first record"))
		}
	}
	p.proposeChange(first, noChange{})
}

func (r replica) Follow() { r.p.stepDown() }

func (r replica) Commit(index uint64) {
	if p := r.p; !p.closing {
		p.touch()
		p.commit(p.countPendingUpTo(index))
	}
}

func (r replica) Append(entry replication.Entry) error {
	p := r.p
	switch {
	case p.closing:
		return errClosed
	case p.leading:
		return errors.New("a leader takes no entries")
	}
	record, err := segment.Decode(entry.Data)
	if err != nil {
		return err
	}
	if record.Index != entry.Index || record.Term != entry.Term {
		return fmt.Errorf("entry %d of term %d holds record %d of term %d", entry.Index, entry.Term, record.Index, record.Term)
	}
	change, err := decodeChange(&record)
	if err != nil {
		return err
	}
	p.touch()
	return p.append(&record, change, nil)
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

func (r replica) LastIndex() uint64 { return r.p.log.End().Index }

func (r replica) Term(index uint64) (uint64, bool) { return r.p.log.Term(index) }

func (r replica) Entries(index uint64, maxBytes int) func() ([]replication.Entry, error) {
	view := r.p.log.View(r.p.log.End())
	return func() ([]replication.Entry, error) {
		records, err := view.Records(index, maxBytes)
		entries := make([]replication.Entry, len(records))
		for i := range records {
			entries[i] = entryOf(&records[i])
		}
		return entries, err
	}
}
