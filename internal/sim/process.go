package sim

import (
	"errors"
	"strings"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

// process is one life of the kernel.
type process struct {
	disk  *memfs.FS
	clock *rig.Clock
	// node is nil while the kernel opens.
	node *rig.Node
	// remains is the disk as the process's death left it. A process that dies
	// in a file operation runs on until its step ends, and nobody listens.
	remains *memfs.FS

	// faulted says that the disk has failed or filled since the last rest.
	faulted  bool
	stopping bool

	unanswered []*call
	reads      []*read
	watches    []*core.Watch
	// uploaded are in the store, and have yet to be committed.
	uploaded []*write
	// seenEnd is the End of each partition's latest plan.
	seenEnd map[core.Key]uint64
	// served has the partitions that are known to have been opened.
	served map[core.Key]bool
}

func (p *process) dead() bool { return p.remains != nil }

// boot starts processes until one has opened its kernel. Each is tuned afresh.
func (s *simulation) boot(disk *memfs.FS, last *rig.Clock) {
	for {
		p := &process{disk: disk, clock: rig.NewClock(), seenEnd: map[core.Key]uint64{}, served: map[core.Key]bool{}}
		if happens(s.chance.tuning, 0.8) { // otherwise the clock has been set back
			p.clock.Advance(last.Now().Sub(p.clock.Now()))
		}
		s.process = p
		disk.SetFreeSpace(s.freeSpace())
		disk.SetFault(func(op memfs.Op) error { return s.beforeFileOp(p, op) })
		node, err := rig.Start(s.options(p))
		switch _, damaged := errors.AsType[*core.Damage](err); {
		case p.dead():
			disk = p.remains
		case err == nil:
			p.node = node
			s.observeCatalog()
			return
		case damaged || !p.faulted:
			s.failf("the kernel did not open: %w", err)
		default:
			s.tally["failed starts"]++
			disk = disk.Kill()
		}
	}
}

func (s *simulation) options(p *process) rig.Options {
	r := s.chance.tuning
	o := rig.Options{
		FS: p.disk, Clock: p.clock, Executor: &rig.Executor{Order: s.chance.tasks},
		Shards: 1 + r.IntN(4), CacheSize: pick(r, []int{1, 2, 16}), SegmentSize: pick(r, []int64{1, 1 << 10, 4 << 10, 1 << 20}),
	}
	if s.profile.scarce {
		o.Descriptors = 6 + r.IntN(6)
	}
	s.logf("start with %d shards, %d cached handles and segments of %d", o.Shards, o.CacheSize, o.SegmentSize)
	return o
}

func (s *simulation) reboot() { s.boot(s.process.remains, s.process.clock) }

// crash kills the process, and perhaps cuts the power too.
func (s *simulation) crash(cutPower bool) {
	p := s.process
	s.observeCatalog()
	s.logf("crash, with a power cut: %t", cutPower)
	for _, c := range p.unanswered {
		c.settle(lost)
	}
	if p.node != nil {
		s.tallyCounters(p.node.Kernel.Counters())
	}
	switch {
	case !cutPower:
		s.tally["kills"]++
		p.remains = p.disk.Kill()
		return
	case happens(s.chance.tearing, 0.3):
		p.remains = p.disk.PowerCut(nil)
	default:
		p.remains = p.disk.PowerCut(s.chance.tearing)
	}
	s.tally["power cuts"]++
	s.tellAll("a power cut", log.afterPowerCut)
}

// stop closes the kernel while the clients and the faults go on. The power may
// be cut straight afterwards.
func (s *simulation) stop() {
	p, closed := s.process, false
	s.logf("stop")
	s.releaseLanes()
	p.stopping = true
	p.node.Kernel.Close(func() { closed = true })
	err := p.node.Await(func() bool { return closed || p.dead() })
	if p.dead() {
		return
	}
	if err != nil {
		s.failf("closing the kernel: %w", err)
	}
	s.tally["clean stops"]++
	p.node.Cache.Close()
	s.checkAllAnswered()
	s.checkWatches()
	if open := p.disk.OpenFiles(); open != 0 {
		s.failf("%d files are open after the kernel closed", open)
	}
	for _, key := range s.catalog.last.Live {
		if p.served[key] && !p.faulted {
			s.tell(key, "a clean stop", log.afterSync)
		}
	}
	s.crash(happens(s.chance.upsets, 0.5))
}

// holdsNoLock says whether other goroutines could get anywhere during op. The
// segment engine opens, closes and indexes files under their own mutexes.
func holdsNoLock(op memfs.Op) bool {
	switch op.Kind {
	case memfs.Sync, memfs.SyncDir, memfs.Rename, memfs.Remove, memfs.Mkdir, memfs.List:
		return true
	}
	return op.Kind == memfs.Write && strings.HasSuffix(op.Path, ".log")
}
