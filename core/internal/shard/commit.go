package shard

import (
	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// commitDurable is the single node's rule: records commit in order, each once
// it is as durable as it asks to be.
func (p *Partition) commitDurable() {
	n := 0
	for n < len(p.pending) && (!p.pending[n].mustSync || p.pending[n].end.Index <= p.log.Synced()) {
		n++
	}
	p.commit(n)
}

// commit applies the first n pending records, and answers their writers.
func (p *Partition) commit(n int) {
	if n == 0 || !p.stillCurrent() {
		return
	}
	ownerChanged := false
	for i := range n {
		committed := &p.pending[i]
		if err := p.apply(committed.end, committed.change, &p.inFlight[i]); err != nil {
			p.dropPending(0, i)
			p.close(err)
			return
		}
		if committed.writer != nil {
			committed.writer.finish(wire.StatusOK)
		}
		for _, repeat := range committed.repeats {
			repeat.finish(wire.StatusOK)
		}
		_, isOwner := committed.change.(ownerChange)
		ownerChanged = ownerChanged || isOwner
	}
	p.dropPending(0, n)
	p.wake(func(w *Watch) bool { return ownerChanged || p.applied.Offset > w.Beyond })
	if p.isCatalog() {
		p.env.CatalogChanged()
	}
}

// apply moves the state over one committed record. It reads no catalog and no
// clock, so every replica comes to the same state.
func (p *Partition) apply(end segment.Mark, c change, write *dedup.Write) error {
	if command, is := c.(commandChange); is {
		if err := p.env.Catalog.Apply(end.Index, end.Time, command); err != nil {
			return err
		}
		p.env.catalogApplied = max(p.env.catalogApplied, end.Index)
	} else if c != nil {
		c.apply(&p.state)
	}
	if evicted := p.state.dedup.Apply(write); evicted > 0 {
		p.env.Counters.Evictions.Add(uint64(evicted))
	}
	p.applied = end
	return nil
}
