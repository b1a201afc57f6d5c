package shard

import (
	"fmt"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/replication"
)

// Partition is one log and the state that it stands for.
type Partition struct {
	env         *Env
	shard       *Shard
	key         Key
	dir         string
	witness     segment.Witness
	missing     segment.Missing
	segmentSize int64
	log         *segment.Log
	// checked is one more than the catalog revision that last named key.
	checked uint64

	// state reflects the records up to applied, and pending holds the rest.
	// inFlight has an element for each of those, as dedup sees it.
	state    state
	applied  segment.Mark
	pending  []pending
	inFlight []dedup.Write
	watches  []*Watch

	// group is nil on a single node, where the partition always leads. A leader
	// serves once it has applied readyAt, its first record.
	group   replication.Group
	leading bool
	term    uint64
	readyAt uint64
	paused  bool
	// unconfirmed holds reads in order of round, and damaged what is yet to be mended.
	unconfirmed []unconfirmed
	damaged     []*segment.Damage

	// syncTo is how far someone wants the log synced.
	syncTo  uint64
	syncing bool
	// save is the checkpoint that is waiting for a sync, or being written.
	save         *segment.Save
	saving       bool
	saveFailedAt uint64
	saveFailed   bool

	awake  bool
	usedAt uint64
	// closing means that the shard has let go of the partition, which waits only
	// for its background work.
	closing, closed bool
	failure         error
}

// pending is a record that is appended and not yet applied.
type pending struct {
	end      segment.Mark
	mustSync bool
	change   change
	// writer and repeats wait for it. A follower's records have neither.
	writer  *Write
	repeats []*Write
}

// Open recovers a partition from dir, or creates it. It reads the disk, so it
// runs outside any shard.
func Open(env *Env, spec Spec, dir string, witness segment.Witness) (*Partition, error) {
	if err := witness.Check(env.Store.FS, dir); err != nil {
		return nil, err
	}
	p := &Partition{env: env, key: spec.Key, dir: dir, witness: witness, segmentSize: spec.SegmentSize}
	if env.MaxSegmentSize > 0 {
		p.segmentSize = min(p.segmentSize, env.MaxSegmentSize)
	}
	log, recovery, err := segment.Open(env.Store, dir, replayer{p})
	if err != nil {
		return nil, err
	}
	p.log, p.missing = log, recovery.Missing
	log.ExpectRollAt(p.segmentSize)
	if log.Synced() > 0 {
		p.leaveWitness()
	}
	if recovery.TornTail {
		p.logger().Info("dropped an unfinished write from the end of the log", "next_offset", log.End().Offset)
	}
	for _, missing := range p.missing.Damage() {
		p.logger().Error("a segment is missing", "error", missing)
	}
	return p, nil
}

// Missing returns the sealed segments that Open did not find.
func (p *Partition) Missing() segment.Missing { return p.missing }

// leaveWitness runs outside the shard, once the log has a durable record.
func (p *Partition) leaveWitness() {
	if err := p.witness.Leave(p.env.Store.FS); err != nil {
		p.logger().Warn("could not note that the partition has records; the next start tries again", "error", err)
	}
}

func (p *Partition) logger() hclog.Logger { return p.env.Logger.With("dir", p.dir) }

func (p *Partition) isCatalog() bool { return p.key == Key{} }

// replayer feeds a partition from its log as that is opened.
type replayer struct{ *Partition }

func (p replayer) Restore(c *segment.Checkpoint) error {
	p.applied = c.End
	snapshot, err := p.state.decode(c.State)
	if err != nil || !p.isCatalog() || c.End.Index == 0 {
		return err
	}
	p.env.catalogApplied = max(p.env.catalogApplied, c.End.Index)
	return p.env.Catalog.Restore(c.End.Index, snapshot)
}

func (p replayer) Replay(r *segment.Record, end segment.Mark) error {
	change, err := decodeChange(r)
	if err != nil {
		return fmt.Errorf("record %d of %s: %w", r.Index, p.dir, err)
	}
	if p.env.Replicator != nil {
		p.addPending(r, end, change, nil) // only a leader can say whether it was committed
		return nil
	}
	write := dedupWrite(r)
	return p.apply(end, change, &write)
}

// start begins the partition's life in its shard.
func (p *Partition) start() {
	if p.env.Replicator != nil {
		p.group = p.env.Replicator.Attach(p.key, replica{p})
		for _, missing := range p.missing.Damage() {
			p.noteDamage(missing)
		}
	} else {
		last, _ := p.log.Term(p.log.End().Index)
		p.leading, p.term = true, max(last, 1)
	}
	if p.log.Saved() < p.applied.Index {
		p.touch() // so that the next start need not replay it all again
	}
	p.progress()
}

// stillCurrent says whether the catalog names this incarnation, and closes the
// partition if not.
func (p *Partition) stillCurrent() bool {
	assignment := p.env.Catalog.Assignment()
	if p.checked == assignment.Revision()+1 {
		return true
	}
	reason, isObsolete := obsolete(assignment, p.key)
	if !isObsolete {
		p.checked = assignment.Revision() + 1
		return true
	}
	if p.group == nil {
		// No reader has seen the pending records, and none ever will.
		p.dismissWriters(func(w *Write) { p.env.refuse(&w.Call, reason) })
	}
	p.close(nil)
	return false
}

func (p *Partition) dismissWriters(answer func(*Write)) {
	for i := range p.pending {
		waiting := &p.pending[i]
		if waiting.writer != nil {
			answer(waiting.writer)
		}
		for _, repeat := range waiting.repeats {
			answer(repeat)
		}
		waiting.writer, waiting.repeats = nil, nil
	}
}

// close takes the partition out of its shard, without saving anything. After a
// failure the reconciler opens it again, and requests park until then.
func (p *Partition) close(failure error) {
	if p.closing {
		return
	}
	_, replaced := failure.(Replacement) //nolint:errorlint // it is never wrapped
	if failure != nil && !replaced {
		p.logger().Error("closing the partition to recover it", "error", failure)
	}
	p.closing, p.failure = true, failure
	delete(p.shard.partitions, p.key)
	p.stepDown()
	if p.group != nil {
		p.group.Detached(replaced || p.log.Synced() == p.log.End().Index)
	}
	p.progress()
}

func (p *Partition) addPending(r *segment.Record, end segment.Mark, change change, writer *Write) {
	p.pending = append(p.pending, pending{end: end, mustSync: r.MustSync, change: change, writer: writer})
	p.inFlight = append(p.inFlight, dedupWrite(r))
}

// dropPending removes the records from i up to j.
func (p *Partition) dropPending(i, j int) {
	p.pending, p.inFlight = slices.Delete(p.pending, i, j), slices.Delete(p.inFlight, i, j)
}

func dedupWrite(r *segment.Record) dedup.Write {
	return dedup.Write{Identity: r.Identity, Messages: r.Messages, Result: dedup.Result{Index: r.Index, Offset: r.Offset}}
}
