// Package sim is a deterministic simulator. It runs the real kernel on one
// goroutine, with a fake disk and clock, under clients and faults that one seed
// decides, and checks every answer against a model.
//
// Concurrency is simulated by nesting: in the middle of a file operation, or of
// an answer, the simulator may take further steps, as other goroutines would.
package sim

import (
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

const (
	steps = 800
	// maxDepth bounds how deeply steps nest.
	maxDepth = 2
)

// Tally counts the notable things that happened in a run, by name.
type Tally map[string]int

type simulation struct {
	chance  chance
	profile profile
	trace   io.Writer
	tally   Tally

	process *process
	clients []*client
	writes  int

	models  map[core.Key]*model
	catalog catalogModel
	tiers   tiers

	// step counts the steps, and moment the answers.
	step, moment uint64
	depth        int
	// calm turns the faults and the nesting off.
	calm bool
}

// failure ends a run, from however deep in the kernel it was noticed.
type failure struct{ error }

// Run simulates one seed, and returns the first broken guarantee. It describes
// every event to trace, unless that is nil.
func Run(seed uint64, trace io.Writer) (tally Tally, err error) {
	s := &simulation{chance: newChance(seed), trace: trace, tally: Tally{}, models: map[core.Key]*model{}}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			tally, err = s.tally, fmt.Errorf("at step %d: %w", s.step, cause.error)
		default:
			tally, err = s.tally, fmt.Errorf("at step %d: panic: %v\n%s", s.step, cause, debug.Stack())
		}
	}()
	s.profile = newProfile(s.chance.tuning)
	s.profile.tiering, s.profile.failStore = pick(s.chance.tiering, []float64{0, 0, 0.05, 0.2}), pick(s.chance.tiering, []float64{0, 0.2})
	s.tiers.objects.Serve = s.serve
	s.catalog = catalogModel{last: &rig.State{}, unsure: map[uint32]int{}, fenced: map[core.Key]bool{}}
	s.clients = newClients(s.chance.tuning)
	s.logf("seed %d: %+v", seed, s.profile)
	s.boot(memfs.New(), rig.NewClock())
	for range steps {
		s.takeStep()
		s.disturb()
		if s.process.dead() {
			s.reboot()
		}
		s.checkBounds()
	}
	s.conclude()
	return s.tally, nil
}

// takeStep lets a client, a background task or the clock move.
func (s *simulation) takeStep() {
	s.step++
	node, schedule := s.process.node, s.chance.schedule
	switch n := schedule.IntN(100); {
	case happens(s.chance.tiering, s.profile.tiering):
		s.tier()
	case n < s.profile.clientShare:
		s.act(pick(s.chance.workload, s.clients))
	case n < s.profile.clientShare+s.profile.clockShare:
		d := pick(schedule, []time.Duration{time.Millisecond, 100 * time.Millisecond, 600 * time.Millisecond, 2 * time.Second})
		s.logf("%v pass", d)
		node.Clock.Advance(d)
	default:
		node.Executor.Step()
	}
	s.observeCatalog()
}

// interleave may take steps in the middle of another.
func (s *simulation) interleave() {
	if s.calm || s.depth == maxDepth || s.process.node == nil || !happens(s.chance.schedule, s.profile.nesting) {
		return
	}
	s.depth++
	s.tally["nested steps"]++
	for n := pick(s.chance.schedule, []int{1, 1, 1, 2, 2, 3, 6, 60 / (s.depth * s.depth * s.depth)}); n > 0 && !s.process.dead(); n-- {
		s.takeStep()
	}
	s.depth--
}

func (s *simulation) logf(format string, args ...any) {
	if s.trace != nil {
		fmt.Fprintf(s.trace, "%5d %*s%s\n", s.step, 2*s.depth, "", fmt.Sprintf(format, args...))
	}
}

func (s *simulation) failf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }
