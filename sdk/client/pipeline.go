package client

import (
	"errors"
	"math"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// epoch is a run of batches with consecutive sequences, all for one incarnation
// of the partition. The broker applies a batch only after the one before it, and
// only once, which is what makes it safe to pipeline and to resend.
type epoch struct {
	// next is the section for the next batch. An ID of 0 is yet to be chosen.
	next        wire.Producer
	incarnation uint64
	routed      bool
}

// step sends what in the window is not in flight, and waits for the oldest
// batch's reply, or for more to send.
func (l *lane) step() {
	if l.transmit() {
		var wake <-chan struct{}
		if len(l.window) < maxWindow {
			wake = l.wake
		}
		if head := l.window[0]; !l.collect(head, wake) || head.settled {
			return
		}
	}
	// Something failed. What to do depends on all the replies.
	for _, b := range l.window {
		if b.call != nil {
			l.collect(b, nil)
		}
	}
	l.report()
	if len(l.window) > 0 {
		l.recover(l.window[0].err)
	}
}

// transmit stops at the first batch that it cannot send, and returns false.
func (l *lane) transmit() bool {
	for _, b := range l.window {
		if b.call == nil && !b.settled {
			if b.call, b.err = l.start(b); b.err != nil {
				return false
			}
		}
	}
	return true
}

func (l *lane) start(b *laneBatch) (*call, error) {
	p := l.producer
	conn, err := l.connection()
	if err != nil {
		return nil, err
	}
	if !b.sequenced {
		if err := l.sequence(b, conn); err != nil {
			return nil, err
		}
	}
	if b.request.uncertain && b.request.header.Client != conn.session.client {
		b.renumber()
	}
	return conn.start(p.life, &b.request)
}

// connection changes only when nothing is in flight, or the old one is of no more use.
func (l *lane) connection() (*conn, error) {
	inFlight := slices.ContainsFunc(l.window, func(b *laneBatch) bool { return b.call != nil })
	if !inFlight || !l.conn.usable() {
		p := l.producer
		conn, err := p.client.destination(p.life, &request{target: l.ref, aimed: true})
		if err != nil {
			return nil, err
		}
		l.conn = conn
	}
	return l.conn, nil
}

// renumber gives up on the request's receipt. The producer section alone must
// then tell whether the batch was applied.
func (b *laneBatch) renumber() { b.doubted, b.request.uncertain = b.mayBeApplied(), false }

func (l *lane) sequence(b *laneBatch, conn *conn) error {
	p, e := l.producer, &l.epoch
	if e.next.ID == 0 {
		id, ok := conn.session.newProducerID()
		if !ok {
			conn.retire()
			return linkError{errRetired}
		}
		e.next.ID = id
	}
	if !e.routed {
		route, err := p.client.lookUpRoute(p.life, l.ref, p.client.attempt)
		if err != nil {
			return err
		}
		e.incarnation, e.routed = route.Incarnation, true
		p.mu.Lock()
		p.partitions = route.Partitions
		p.mu.Unlock()
	}
	if err := b.prepare(l.ref, &e.next); err != nil {
		return err
	}
	b.request.incarnation, b.sequenced = e.incarnation, true
	e.next.Sequence = (e.next.Sequence + uint32(b.count)) & math.MaxInt32
	return nil
}

// collect waits for the reply to b's attempt. It returns false if wake came first.
func (l *lane) collect(b *laneBatch, wake <-chan struct{}) bool {
	payload, err := b.call.await(l.producer.life, &b.request, wake)
	if errors.Is(err, errInterrupted) {
		return false
	}
	if err == nil {
		if b.offset, err = baseOffset(payload); err != nil {
			b.doubted = true
		}
	}
	if err != nil && errors.Is(err, wire.StatusRequestTooOld) {
		b.renumber()
	}
	b.call, b.err, b.settled = nil, err, err == nil
	return true
}

// recover acts on the failure of the oldest batch, with nothing in flight. The
// later ones' failures say little: behind a refused batch they get 92 or 94.
func (l *lane) recover(cause error) {
	p := l.producer
	p.client.doubtLeader(l.ref, cause)
	switch {
	case p.life.Err() != nil || errors.Is(cause, ErrClosed):
		l.failAll(ErrClosed)
		return
	case isPassing(cause) || errors.Is(cause, wire.StatusRequestTooOld):
		// The same batches go again, in order, under the same sequences.
	case isAny(cause, wire.StatusWrongIncarnation, wire.StatusProducerUnknown, wire.StatusSequenceOutOfOrder):
		l.endEpoch(cause)
	default:
		if errors.Is(cause, wire.StatusPartitionNotFound) {
			p.recount(p.life) // so that no more messages are dealt to it
		}
		head := l.window[0]
		if l.endEpoch(cause); !head.settled {
			l.fail(head, cause)
		}
		return
	}
	if l.report(); len(l.window) == 0 {
		return
	}
	if err := p.client.pause(p.life, &l.retry, cause); p.life.Err() != nil {
		l.failAll(ErrClosed)
	} else if err != nil {
		l.failAll(err)
	}
}

// endEpoch settles the batches that may have been applied as unknown, and
// leaves the rest to a new epoch. Once one batch is certain not to have been
// applied, so are those behind it, as the gap in the sequence will never close.
func (l *lane) endEpoch(cause error) {
	gap := slices.IndexFunc(l.window, func(b *laneBatch) bool { return !b.settled && !b.mayBeApplied() })
	for i, b := range l.window {
		switch {
		case b.settled:
		case gap < 0 || i < gap:
			l.fail(b, cause)
		default:
			b.delivery, b.request.uncertain = delivery{}, false
		}
	}
	next := wire.Producer{ID: l.epoch.next.ID, Epoch: l.epoch.next.Epoch + 1}
	if next.Epoch > math.MaxInt16 || errors.Is(cause, wire.StatusProducerFenced) {
		next = wire.Producer{}
	}
	l.epoch = epoch{next: next}
}

// failAll settles everything that the lane holds.
func (l *lane) failAll(cause error) {
	l.producer.mu.Lock()
	l.admit(len(l.queue))
	l.producer.mu.Unlock()
	l.endEpoch(cause)
	for _, b := range l.window {
		if !b.settled {
			l.fail(b, cause)
		}
	}
}

func (l *lane) fail(b *laneBatch, cause error) {
	b.settled, b.err = true, &failure{action: describe("produce to", l.ref), unknown: b.mayBeApplied(), cause: cause}
}
