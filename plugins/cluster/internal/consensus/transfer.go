package consensus

import (
	"slices"
	"sync"

	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/replication"
)

// A replica pulls what raft cannot send it, one window at a time: a checkpoint
// and its records for a state transfer, or the records of a damaged segment.

const (
	// maxImports bounds the state transfers on their way to one node.
	maxImports        = 8
	maxCheckpointSize = 1 << 30
	// An unanswered want is sent again after pullTicks, and a transfer is given
	// up after maxPullTries of them.
	pullTicks    = 20
	maxPullTries = 5
)

// pull is one transfer or mend.
type pull struct {
	source string
	want   want
	// checkpoint grows until it is whole, and then there is a sink.
	checkpoint []byte
	sink       replication.Sink
	// queued says that an import waits its turn, and storing that the sink is at
	// work outside the shard.
	queued, storing bool
	ticks, tries    int

	// mu has the sink's work and its end take turns.
	mu        sync.Mutex
	discarded bool
}

func (p *pull) store(entries []replication.Entry) (next uint64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.discarded {
		return 0, nil
	}
	return p.sink.Put(entries)
}

func (p *pull) discard() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.discarded = true
	p.sink.Discard()
}

// export is a checkpoint that another replica is pulling.
type export struct {
	to         string
	nonce      uint64
	checkpoint []byte
	age        int
}

// startImport asks for a log that is committed up to a record which this one lacks.
func (g *group) startImport(source string, index uint64) {
	if g.importing == nil || g.importing.queued {
		g.importing = &pull{source: source, want: want{nonce: newNonce(), checkpoint: index}, queued: true}
		g.takeTurn(g.importing)
	}
}

// takeTurn begins an import, or leaves it for the next tick.
func (g *group) takeTurn(p *pull) {
	if g.node.imports.Add(1) > maxImports {
		g.node.imports.Add(-1)
		g.enlist()
		return
	}
	p.queued = false
	g.logger().Info("starting a state transfer", "from", p.source)
	g.ask(p)
}

// Damaged implements [replication.Group].
func (g *group) Damaged() { g.run(g.startMend) }

func (g *group) startMend() {
	if g.mending != nil {
		return
	}
	if sink := g.log.Mend(); sink != nil {
		g.mending = &pull{sink: sink, want: want{nonce: newNonce()}}
		g.turnToNext(g.mending)
		g.put(g.mending, nil)
	}
}

// turnToNext picks another source for a mend.
func (g *group) turnToNext(p *pull) {
	up := slices.DeleteFunc(g.holders(), func(name string) bool { return !g.node.peer(name).up })
	if len(up) > 0 {
		p.source = up[(slices.Index(up, p.source)+1)%len(up)]
	}
}

func (g *group) ask(p *pull) {
	if p.ticks = 0; p.source != "" {
		g.send(p.source, &p.want)
	}
	g.enlist()
}

func (g *group) endImport() {
	p := g.importing
	if g.importing = nil; p == nil || p.queued {
		return
	}
	if g.node.imports.Add(-1); p.sink != nil {
		g.node.config.Executor.Go(executor.Replicate, p.discard)
	}
}

// tendPulls says whether there is any to tend.
func (g *group) tendPulls() bool {
	g.exports = slices.DeleteFunc(g.exports, func(e *export) bool {
		e.age++
		return e.age > pullTicks*maxPullTries
	})
	for _, p := range [...]*pull{g.importing, g.mending} {
		if p == nil || p.storing {
			continue
		}
		if p.queued {
			g.takeTurn(p)
			continue
		}
		if p.ticks++; p.ticks < pullTicks {
			continue
		}
		switch p.tries++; {
		case p == g.mending:
			g.turnToNext(p)
			g.put(p, nil) // the segment may have gone meanwhile
		case p.tries == maxPullTries:
			g.endImport()
		default:
			g.ask(p)
		}
	}
	return g.importing != nil || g.mending != nil || len(g.exports) > 0
}

func (g *group) supplied(source string, m *supply) {
	p := g.importing
	if p == nil || p.want != m.want {
		p = g.mending
	}
	switch {
	case p == nil || p.want != m.want || p.source != source || p.storing:
	case len(m.entries) > 0 && p.sink != nil:
		g.put(p, m.entries)
	case len(m.piece) > 0 && p.sink == nil && m.size <= maxCheckpointSize:
		p.checkpoint, p.tries = append(p.checkpoint, m.piece...), 0
		if p.want.from = uint64(len(p.checkpoint)); p.want.from < m.size {
			g.ask(p)
			return
		}
		p.sink, p.checkpoint = g.log.Import(p.checkpoint), nil
		g.put(p, nil)
	case p == g.importing:
		g.endImport()
	}
}

func (g *group) put(p *pull, entries []replication.Entry) {
	p.storing = true
	g.enlist()
	g.node.config.Executor.Go(executor.Replicate, func() {
		next, err := p.store(entries)
		g.run(func() { g.stored(p, next, err) })
	})
}

func (g *group) stored(p *pull, next uint64, err error) {
	switch p.storing = false; {
	case p != g.importing && p != g.mending:
	case err != nil:
		g.node.counts.refused.Add(1)
		g.complain("cannot store another replica's records: " + err.Error())
		if p.ticks = 0; p == g.importing {
			g.endImport()
		}
	case next != 0:
		if next != p.want.from {
			p.tries = 0
		}
		p.want.from, p.want.checkpoint = next, 0
		g.ask(p)
	case p == g.mending:
		g.node.counts.mends.Add(1)
		g.mending, g.trouble = nil, ""
		g.startMend()
	default:
		g.node.counts.transfers.Add(1)
		imported := p.sink
		p.sink = nil
		g.endImport()
		g.log.Replace(imported)
	}
}

// supply answers another replica's want, with nothing that is not committed.
func (g *group) supply(to string, m *want) {
	answer := &supply{want: *m}
	if m.checkpoint != 0 {
		checkpoint := g.exportFor(to, m)
		from := min(m.from, uint64(len(checkpoint)))
		answer.piece, answer.size = checkpoint[from:min(from+maxWindowBytes, uint64(len(checkpoint)))], uint64(len(checkpoint))
		g.send(to, answer)
		return
	}
	g.exports = slices.DeleteFunc(g.exports, func(e *export) bool { return e.nonce == m.nonce })
	applied, read := g.log.Bounds().Applied, g.log.Entries(m.from, maxWindowBytes)
	g.node.config.Executor.Go(executor.Replicate, func() {
		entries, _ := read() // none is a refusal
		answer.entries = slices.DeleteFunc(entries, func(entry replication.Entry) bool { return entry.Index > applied })
		g.send(to, answer)
	})
}

func (g *group) exportFor(to string, m *want) []byte {
	i := slices.IndexFunc(g.exports, func(e *export) bool { return e.to == to })
	switch {
	case i >= 0 && g.exports[i].nonce == m.nonce:
		g.exports[i].age = 0
		return g.exports[i].checkpoint
	case m.from != 0 || g.log.Bounds().Applied < m.checkpoint:
		return nil
	case i >= 0:
		g.exports = slices.Delete(g.exports, i, i+1)
	}
	checkpoint := g.log.Checkpoint()
	if checkpoint != nil {
		g.exports = append(g.exports, &export{to: to, nonce: m.nonce, checkpoint: checkpoint})
		g.enlist()
	}
	return checkpoint
}
