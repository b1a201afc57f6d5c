package sim

import (
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/core"
)

const (
	// syncTime is how long a write that asked for no sync may wait for one.
	syncTime = time.Second
	// healTime covers the longest back-off, and a partition's going idle after it.
	healTime = 45 * time.Second
)

func (s *simulation) checkBounds() {
	node := s.process.node
	if open := s.process.disk.OpenFiles(); open > node.Descriptors {
		s.failf("%d files are open, and the budget is %d", open, node.Descriptors)
	}
}

func (s *simulation) checkAllAnswered() {
	for _, c := range s.process.unanswered {
		s.failf("%s was never answered", c.name)
	}
}

// rest ends every fault for a while. By then everything must be answered and synced.
func (s *simulation) rest() {
	if s.process.faulted || happens(s.chance.upsets, 0.3) {
		s.heal()
	} else {
		s.restFor(syncTime)
	}
}

func (s *simulation) restFor(d time.Duration) {
	p, wasCalm := s.process, s.calm
	s.logf("rest for %v", d)
	s.calm = true
	s.releaseLanes()
	p.disk.SetFreeSpace(s.freeSpace())
	p.node.Pass(d)
	s.observeCatalog()
	s.checkAllAnswered()
	s.checkWatches()
	s.tellAll("a rest", log.afterSync)
	s.calm, p.faulted = wasCalm, false
}

// heal rests until the disk must match the catalog, and the kernel be idle.
func (s *simulation) heal() {
	s.restFor(healTime)
	p, state := s.process, s.catalog.last
	if problems := p.node.Kernel.Problems(); len(problems) > 0 || len(state.Dead) > 0 {
		s.failf("a healthy node has problems %q and tombstones %v", problems, state.Dead)
	}
	var want []string
	for _, key := range state.Live {
		want = append(want, filepath.Base(p.node.PartitionDir(key)))
	}
	slices.Sort(want)
	if have, err := p.disk.Kill().List(filepath.Dir(p.node.PartitionDir(core.Key{}))); !slices.Equal(have, want) {
		s.failf("the disk has partitions %q (%v), and the catalog %q", have, err, want)
	}
	if open, counted := p.disk.OpenFiles(), p.node.Kernel.Counters().OpenHandles; open != 0 || counted != 0 {
		s.failf("an idle kernel has %d files open, and counts %d", open, counted)
	}
}

// audit reads everything, and has every client send its recent writes again.
func (s *simulation) audit() {
	for _, key := range s.catalog.last.Live {
		for _, consumer := range consumers {
			s.plan(key, consumer, func(*core.Plan) {})
		}
		s.plan(key, consumers[0], func(plan *core.Plan) { s.read(&read{plan: plan, count: math.MaxInt32}) })
	}
	for _, c := range s.clients {
		for _, w := range c.recent[max(len(c.recent)-8, 0):] {
			s.sendFor(c, *w)
		}
	}
	s.restFor(syncTime)
}

// conclude checks that the node recovers from all that was done to it, and
// that what it then holds survives a stop.
func (s *simulation) conclude() {
	s.calm = true
	s.heal()
	if s.profile.tiering > 0 && !s.profile.scarce {
		s.convergeTiers()
	}
	s.audit()
	s.stop()
	s.reboot()
	s.audit()
}

// tallyCounters adds what the kernel has counted in its life.
func (s *simulation) tallyCounters(counters core.Counters) {
	for reason, n := range counters.Refused {
		s.tally["refused: "+reason] += int(n)
	}
	s.tally["parked"] += int(counters.Parked)
	s.tally["fallbacks"] += int(counters.Fallbacks)
	s.tally["checkpoints"] += int(counters.Checkpoints)
	s.tally["cache hits"] += int(counters.CacheHits)
}
