package client

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxParallelRoutes lets the look-ups of many partitions share their round trips.
const maxParallelRoutes = 32

// search looks for the leaders of some cursors. It runs beside the reads, as a
// broker holds the question during an election.
type search struct {
	sought []sought
	done   chan struct{} // closed after each has its answer
}

type sought struct {
	cursor *cursor
	ref    wire.PartitionRef
	leader uint8
	err    error
}

// findLeaders takes in the searches that have ended, and starts one if any cursor needs it.
func (f *fetcher) findLeaders() (failed error) {
	s := &f.spread
	s.searches = slices.DeleteFunc(s.searches, func(old *search) bool {
		if !isClosed(old.done) {
			return false
		}
		for _, found := range old.sought {
			cur := found.cursor
			cur.busy, cur.leader, cur.routed = false, found.leader, found.err == nil
			if found.err != nil && f.cursor(cur.partition) == cur {
				failed = cmp.Or(failed, f.setBack(cur, found.err))
			}
		}
		return true
	})
	if failed != nil {
		return failed
	}
	var lost []sought
	for _, cur := range f.cursors {
		if cur.routed || !f.isIdle(cur) || time.Now().Before(cur.retryAt) {
			continue
		}
		if cur.leader, cur.routed = f.client.leaders.get(f.ref(cur)); !cur.routed {
			cur.busy, lost = true, append(lost, sought{cursor: cur, ref: f.ref(cur)})
		}
	}
	if len(lost) == 0 {
		return nil
	}
	started := &search{lost, make(chan struct{})}
	if !f.client.spawn(func() {
		f.client.search(lost)
		s.end(started.done)
	}) {
		return ErrClosed
	}
	s.searches = append(s.searches, started)
	return nil
}

func (c *Client) search(lost []sought) {
	var workers sync.WaitGroup
	for first := range min(len(lost), maxParallelRoutes) {
		workers.Go(func() {
			for i := first; i < len(lost); i += maxParallelRoutes {
				lost[i].leader, lost[i].err = c.leaderOf(c.life, lost[i].ref)
			}
		})
	}
	workers.Wait()
}

// setBack makes a cursor sit out after a passing failure, and returns any other.
func (f *fetcher) setBack(cur *cursor, cause error) error {
	f.client.doubtLeader(f.ref(cur), cause)
	switch cur.routed = false; {
	case isMoved(cause):
		cur.moved = statusOf(cause)
		return partitionRefusal{cur.partition, cur.moved}
	case !isPassing(cause):
		return cause
	}
	pause, err := f.client.nextPause(&cur.retry, cause)
	if cur.retryAt = time.Now().Add(pause); err != nil {
		cur.retry = backoff{}
	}
	return err
}
