package shard

import "github.com/galgo-mq/galgo/sdk/wire"

func (r *Plan) run(p *Partition) {
	if r.Passive || p.serves(&r.Call) && p.mayRead(r) {
		r.answer(p)
	}
}

func (r *Plan) answer(p *Partition) {
	r.View, r.Start, r.End = p.view(), p.state.start, p.applied.Offset
	if r.Passive {
		r.View = r.View.Passing()
	}
	r.Leading, r.Term, r.Index = p.leading && p.applied.Index >= p.readyAt, p.term, p.applied.Index
	r.Stored, r.Generation = p.state.stored(r.Consumer), 0
	if r.Consumer.Group {
		r.Generation = p.state.owners[r.Consumer.ID]
	}
	r.finish(wire.StatusOK)
}

func (r *Readers) run(p *Partition) {
	r.Passive, r.Start, r.End = true, p.state.start, p.applied.Offset
	for consumer, offset := range p.state.offsets {
		r.Visit(consumer, Stored{true, offset})
	}
	r.answer(p)
}

func (w *Watch) run(p *Partition) {
	if !p.leading || p.applied.Offset > w.Beyond {
		w.finish(wire.StatusOK)
		return
	}
	p.watches = append(p.watches, w)
	w.slot = len(p.watches)
}

func (u *Unwatch) run(p *Partition) {
	if u.Watch.slot != 0 {
		p.endWatch(u.Watch)
	}
	u.finish(wire.StatusOK)
}

// wake ends the watches that match.
func (p *Partition) wake(matches func(*Watch) bool) {
	for i := len(p.watches) - 1; i >= 0; i-- {
		if w := p.watches[i]; matches(w) {
			p.endWatch(w)
		}
	}
}

func (p *Partition) endWatch(w *Watch) {
	last := len(p.watches) - 1
	moved := p.watches[last]
	p.watches[w.slot-1], moved.slot = moved, w.slot
	p.watches[last], p.watches, w.slot = nil, p.watches[:last], 0
	w.finish(wire.StatusOK)
}
