// Package executor runs the kernel's background work. The kernel starts no
// goroutine and never blocks on another, so a simulator can run all of it on
// one goroutine, in an order of its choosing.
package executor

import "sync"

// Lane is a kind of work. Each has its own workers, so that slow work of one
// kind does not starve another.
type Lane int

// The lanes.
const (
	// Handover takes over a busy shard from the caller that held it.
	Handover Lane = iota
	// Reconcile is a pass of the reconciler.
	Reconcile
	// Build opens or creates a partition.
	Build
	// Sync makes a partition's log durable.
	Sync
	// SyncCatalog does so for the catalog's, so that no backlog of sends delays a login.
	SyncCatalog
	// Tidy writes a checkpoint or removes a partition.
	Tidy
	// Replicate reads or stores records for a replica that is behind.
	Replicate
	// Vote saves a cluster's terms and votes.
	Vote
	laneCount
)

// Executor runs tasks in any order, and never from within Go.
type Executor interface {
	Go(lane Lane, task func())
}

// workerLimits bound the threads that can be stuck in the disk, and with them
// the descriptors that background work opens. There is at most one Handover
// for each shard.
var workerLimits = [laneCount]int{Handover: 2048, Reconcile: 1, Build: 4, Sync: 64, SyncCatalog: 1, Tidy: 8, Replicate: 4, Vote: 1}

// Pool is the real executor. It has no goroutines while it is idle. Its queues
// are bounded by the kernel, which has at most one task of a lane outstanding
// for each partition.
type Pool struct {
	mu    sync.Mutex
	lanes [laneCount]lane
}

type lane struct {
	running int
	queue   []func()
}

func (p *Pool) Go(which Lane, task func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l := &p.lanes[which]
	if l.running == workerLimits[which] {
		l.queue = append(l.queue, task)
		return
	}
	l.running++
	go func() {
		for ; task != nil; task = p.next(l) {
			task()
		}
	}()
}

func (p *Pool) next(l *lane) func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(l.queue) == 0 {
		l.running--
		l.queue = nil
		return nil
	}
	task := l.queue[0]
	l.queue[0] = nil
	l.queue = l.queue[1:]
	return task
}
