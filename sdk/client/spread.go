package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// spread is a fetcher's state in a cluster. Each leader has a fetch under way,
// and a read takes the first that ends. The others stay for later reads, so that
// a slow node holds up nobody and nothing is fetched twice.
type spread struct {
	legs     []*leg // the oldest first
	searches []*search
	// ended is signalled when a leg or a search has.
	ended chan struct{}
	// lent is the leg whose messages the caller has.
	lent  *leg
	idle  []*leg
	turns int
}

// leg is one fetch from one node.
type leg struct {
	replica uint8
	cursors []*cursor
	targets []wire.FetchTarget
	request request
	cancel  context.CancelFunc

	done    chan struct{} // closed after the fields below are set
	payload []byte
	err     error
}

// readSpread is read for partitions that have their own leaders. It keeps passing
// failures to itself, for as long as the client retries.
func (f *fetcher) readSpread(ctx context.Context, wait time.Duration) error {
	s := &f.spread
	if s.ended == nil {
		s.ended = make(chan struct{}, 1)
	}
	if s.lent != nil {
		s.idle, s.lent = append(s.idle, s.lent), nil
	}
	for began := time.Now(); ; {
		if f.client.closed.Load() {
			return ErrClosed
		}
		due, err := f.startLegs(wait)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(s.legs, func(l *leg) bool { return isClosed(l.done) }); i >= 0 {
			s.lent = s.remove(i)
			return f.acceptLeg(s.lent)
		}
		if end := began.Add(wait); wait > 0 && (due.IsZero() || end.Before(due)) {
			due = end
		}
		if wait > 0 && time.Since(began) >= wait || len(s.legs)+len(s.searches) == 0 && due.IsZero() {
			return nil
		}
		if err := s.await(ctx, due); err != nil {
			return err
		}
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (s *spread) end(done chan struct{}) {
	close(done)
	select {
	case s.ended <- struct{}{}:
	default:
	}
}

func (s *spread) await(ctx context.Context, due time.Time) error {
	var alarm <-chan time.Time
	if !due.IsZero() {
		alarm = time.After(time.Until(due))
	}
	select {
	case <-s.ended:
	case <-alarm:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// remove frees a leg's cursors. If it has not ended, its result is never looked at.
func (s *spread) remove(i int) *leg {
	l := s.legs[i]
	s.legs = slices.Delete(s.legs, i, i+1)
	l.cancel()
	for _, cur := range l.cursors {
		cur.busy = false
	}
	return l
}

func (s *spread) stop() {
	for len(s.legs) > 0 {
		s.remove(0)
	}
}

// startLegs has every cursor fetched that may be. It returns when the first of
// those that must wait is due.
func (f *fetcher) startLegs(wait time.Duration) (due time.Time, err error) {
	if err := f.findLeaders(); err != nil {
		return due, err
	}
	var replicas []uint8
	for _, cur := range f.cursors {
		if !f.isIdle(cur) {
			continue
		}
		if time.Now().Before(cur.retryAt) || !cur.routed {
			if due.IsZero() || cur.retryAt.Before(due) {
				due = cur.retryAt
			}
		} else if !slices.Contains(replicas, cur.leader) {
			replicas = append(replicas, cur.leader)
		}
	}
	for _, replica := range replicas {
		if i := slices.IndexFunc(f.spread.legs, func(l *leg) bool { return l.replica == replica }); i >= 0 {
			if old := f.spread.legs[i]; isClosed(old.done) || len(old.cursors) == maxFetchTargets {
				continue
			}
			f.spread.remove(i) // It is waiting, and must make room for more partitions.
		}
		if err := f.startLeg(replica, wait); err != nil {
			return due, err
		}
	}
	return due, nil
}

func (f *fetcher) isIdle(cur *cursor) bool { return !cur.busy && (!cur.ended || !f.skipEnded) }

func (f *fetcher) startLeg(replica uint8, wait time.Duration) error {
	s, c, l := &f.spread, f.client, new(leg)
	if n := len(s.idle); n > 0 {
		l, s.idle = s.idle[n-1], s.idle[:n-1]
	}
	l.replica, l.done, l.cursors, l.targets = replica, make(chan struct{}), l.cursors[:0], l.targets[:0]
	// The partition that has waited longest goes first, so that a busy one starves no other.
	for _, cur := range f.cursors {
		if f.isIdle(cur) && cur.routed && cur.leader == replica && !time.Now().Before(cur.retryAt) {
			l.cursors = append(l.cursors, cur)
		}
	}
	if len(l.cursors) == 0 {
		return nil
	}
	slices.SortStableFunc(l.cursors, func(a, b *cursor) int { return a.hadTurn - b.hadTurn })
	served := l.cursors[:1]
	if len(l.cursors) > maxFetchTargets {
		l.cursors, wait = l.cursors[:maxFetchTargets], min(wait, sharedFetchWait)
		served = l.cursors
	}
	s.turns++
	for _, cur := range served {
		cur.hadTurn = s.turns
	}
	for _, cur := range l.cursors {
		l.targets = append(l.targets, f.target(cur))
	}
	if err := f.encodeFetch(&l.request, l.targets, wait); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(c.life)
	if !c.spawn(func() {
		var conn *conn
		if conn, l.err = c.replicaConnection(ctx, replica); l.err == nil {
			l.payload, l.err = conn.roundTrip(ctx, &l.request)
		}
		s.end(l.done)
	}) {
		cancel()
		return ErrClosed
	}
	for _, cur := range l.cursors {
		cur.busy = true
	}
	l.cancel, s.legs = cancel, append(s.legs, l)
	return nil
}

// acceptLeg ignores the cursors that have been replaced since the leg began.
func (f *fetcher) acceptLeg(l *leg) error {
	if l.err != nil && f.client.closed.Load() {
		return ErrClosed
	}
	var fetched wire.Fetched
	if l.err == nil {
		l.err = decode(l.payload, &fetched)
	}
	current := map[uint32]*cursor{}
	for _, cur := range l.cursors {
		if current[cur.partition] = nil; f.cursor(cur.partition) == cur {
			current[cur.partition] = cur
		}
	}
	// failures has those that the cursors are to sit out.
	failures := map[uint32]error{}
	for _, section := range fetched.Sections {
		if section.Status != wire.StatusOK && isPassing(section.Status) {
			failures[section.Partition] = section.Status
		}
	}
	var failed error
	if l.err == nil {
		failed = f.accept(&fetched, l.targets, func(partition uint32) (*cursor, bool) {
			cur, asked := current[partition]
			return cur, asked
		})
		if _, refused := errors.AsType[partitionRefusal](failed); refused && isPassing(failed) {
			failed = nil
		}
	} else if !isPassing(l.err) {
		return l.err
	}
	for partition, cur := range current {
		cause := l.err
		if cause == nil {
			cause = failures[partition]
		}
		if cur != nil && cause == nil {
			cur.retry = backoff{}
		} else if cur != nil {
			if err := f.setBack(cur, cause); failed == nil {
				failed = err
			}
		}
	}
	return failed
}
