package sim

import (
	"syscall"

	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
)

// heldLanes are the kinds of background work that may be delayed.
var heldLanes = []executor.Lane{executor.Build, executor.Build, executor.Sync, executor.SyncCatalog, executor.Tidy, executor.Reconcile, executor.Handover}

// disturb may bring about one of the faults that come between steps.
func (s *simulation) disturb() {
	p, r := s.process, s.chance.upsets
	switch {
	case p.dead():
	case happens(r, s.profile.crash):
		s.crash(happens(r, 0.6))
	case happens(r, s.profile.restart):
		s.stop()
	case happens(r, s.profile.rest):
		s.rest()
	case happens(r, s.profile.hold):
		lane := pick(r, heldLanes)
		s.logf("hold lane %d", lane)
		p.node.Executor.Hold(lane)
	case happens(r, s.profile.fillDisk):
		s.logf("the disk fills")
		p.faulted = true
		p.disk.SetFreeSpace(0)
	case happens(r, 0.025):
		s.releaseLanes()
		p.disk.SetFreeSpace(s.freeSpace())
	}
}

func (s *simulation) releaseLanes() {
	for _, lane := range heldLanes {
		s.process.node.Executor.Release(lane)
	}
}

// freeSpace is what a disk that is not full has. One that may fill has little
// above the kernel's reserve, so that the kernel keeps asking.
func (s *simulation) freeSpace() uint64 {
	if s.profile.fillDisk > 0 {
		return 64<<20 + 2<<10
	}
	return 1 << 40
}

// beforeFileOp may let others run, fail the operation, or crash before it.
func (s *simulation) beforeFileOp(p *process, op memfs.Op) error {
	if !p.dead() && holdsNoLock(op) {
		s.interleave()
	}
	if p.dead() {
		return nil
	}
	s.logf("  %s %s", op.Kind, op.Path)
	// A start takes many operations, and has to get through now and then.
	r, scale := s.chance.disk, 1.0
	if p.node == nil {
		scale = 0.5
	}
	switch {
	case s.calm:
	case happens(r, scale*s.profile.crashInOp):
		s.tally["crashes in a file operation"]++
		s.crash(happens(r, 0.6))
	case happens(r, scale*s.profile.failOp):
		s.logf("  which fails")
		s.tally["failed "+string(op.Kind)]++
		p.faulted = true
		return syscall.EIO
	}
	return nil
}
