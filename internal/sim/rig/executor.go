package rig

import (
	"math/rand/v2"
	"slices"

	"github.com/galgo-mq/galgo/internal/executor"
)

// Executor queues tasks until it is told to run them. The zero value is ready.
type Executor struct {
	// Order, unless nil, picks each task to run. Otherwise the oldest runs.
	Order *rand.Rand

	tasks []task
	held  uint64
}

type task struct {
	lane executor.Lane
	run  func()
}

func (e *Executor) Go(lane executor.Lane, run func()) { e.tasks = append(e.tasks, task{lane, run}) }

// Hold keeps a lane's tasks from running, until Release.
func (e *Executor) Hold(lane executor.Lane) { e.held |= 1 << lane }

// Release undoes Hold. It runs nothing.
func (e *Executor) Release(lane executor.Lane) { e.held &^= 1 << lane }

// Queued returns how many tasks wait in a lane.
func (e *Executor) Queued(lane executor.Lane) (n int) {
	for _, t := range e.tasks {
		if t.lane == lane {
			n++
		}
	}
	return n
}

// Step runs one task that is not held, and says whether there was one.
func (e *Executor) Step() bool {
	start := 0
	if e.Order != nil && len(e.tasks) > 0 {
		start = e.Order.IntN(len(e.tasks))
	}
	for n := range e.tasks {
		i := (start + n) % len(e.tasks)
		if t := e.tasks[i]; e.held&(1<<t.lane) == 0 {
			e.tasks = slices.Delete(e.tasks, i, i+1)
			t.run()
			return true
		}
	}
	return false
}

// Settle runs tasks until only held ones are left.
func (e *Executor) Settle() {
	for e.Step() {
		continue
	}
}
