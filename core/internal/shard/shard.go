// Package shard owns the mutable state of partitions.
//
// One piece of code runs in a shard at a time. A caller that finds the shard
// idle runs its own work there; one that finds it busy queues the work for the
// current holder and goes on. Nothing in a shard waits: syncs, checkpoints and
// reads happen outside, and come back as jobs.
//
// A partition is a state machine over its log. Its applied state reflects the
// committed records, and is all that polls and checkpoints see. Records that
// are appended but not committed are pending; admission reads both. A write is
// answered when its record is applied, and only if the catalog still names the
// partition's incarnation then.
package shard

import (
	"sync"

	"github.com/galgo-mq/galgo/internal/clock"
	"github.com/galgo-mq/galgo/internal/executor"
)

// maxTurn is how many jobs a caller runs for others before it hands over.
const maxTurn = 16

// Shard is a set of partitions and the right to touch them.
type Shard struct {
	env *Env

	mu   sync.Mutex
	busy bool
	// queue is bounded by the requests that the broker lets in at once.
	queue []job
	head  int

	// The rest belongs to whoever holds the shard.
	partitions map[Key]*Partition
	givenUp    map[Key]bool
	park       park
	// awake lists the partitions that are not at rest, for the ticker to tend.
	awake   []*Partition
	ticker  clock.Timer
	ticks   uint64
	stopped bool
}

// job is a request, or else a function.
type job struct {
	request Request
	run     func()
}

// New returns an empty shard.
func New(env *Env) *Shard {
	return &Shard{env: env, partitions: map[Key]*Partition{}, givenUp: map[Key]bool{}}
}

// Submit brings a request to its partition. Requests submitted one after
// another run in that order.
func (s *Shard) Submit(request Request) { s.enter(job{request: request}) }

func (s *Shard) do(run func()) { s.enter(job{run: run}) }

func (s *Shard) enter(j job) {
	s.mu.Lock()
	if s.busy {
		s.queue = append(s.queue, j)
		s.mu.Unlock()
		return
	}
	s.busy = true
	s.mu.Unlock()

	s.execute(j)
	for range maxTurn {
		if !s.executeNext() {
			return
		}
	}
	s.env.Executor.Go(executor.Handover, s.takeOver)
}

// takeOver has no caller waiting for it, so it holds the shard until it is idle.
func (s *Shard) takeOver() {
	for s.executeNext() {
		continue
	}
}

// executeNext runs one queued job, or else gives up the shard.
func (s *Shard) executeNext() bool {
	s.mu.Lock()
	if s.head == len(s.queue) {
		s.busy = false
		s.mu.Unlock()
		return false
	}
	j := s.queue[s.head]
	if s.head++; 2*s.head >= len(s.queue) {
		left := copy(s.queue, s.queue[s.head:])
		clear(s.queue[left:])
		s.queue, s.head = s.queue[:left], 0
	}
	s.mu.Unlock()
	s.execute(j)
	return true
}

func (s *Shard) execute(j job) {
	if j.request != nil {
		s.deliver(j.request)
	} else {
		j.run()
	}
}
