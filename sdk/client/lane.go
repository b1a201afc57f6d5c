package client

import (
	"slices"
	"sync"

	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// maxWindow is as many batches as a broker remembers of a producer. It counts
	// from the oldest without an outcome, so a repeat is always recognised.
	maxWindow = 5
	// maxPooledBatch keeps one huge message from pinning its memory.
	maxPooledBatch = 4 << 20
)

// lane carries a producer's messages to one partition. A batch gathers in the
// queue, is sent from the window, and leaves that in order once it has an
// outcome. The lane has a goroutine only while it has batches.
type lane struct {
	producer *Producer
	ref      wire.PartitionRef
	// wake tells the goroutine that the queue is no longer empty.
	wake chan struct{}

	// These are guarded by the producer's mutex.
	queue           []*laneBatch
	running         bool
	taken, reported uint64 // messages

	// These belong to the goroutine.
	window []*laneBatch
	epoch  epoch
	retry  backoff
	// conn carries all the batches in flight, so that they arrive in order.
	conn *conn
}

// laneBatch is a batch with the state of its delivery.
type laneBatch struct {
	Batch
	reports []func(Outcome)
	delivery
}

type delivery struct {
	// sequenced is set once it has its place in the lane's epoch.
	sequenced bool
	call      *call // the attempt in flight
	// doubted is set if it may have been applied under an earlier request number.
	doubted bool
	// settled makes offset and err final. Before that, err is the last attempt's.
	settled bool
	offset  uint64
	err     error
}

func (b *laneBatch) mayBeApplied() bool { return b.doubted || b.request.uncertain }

var laneBatches = sync.Pool{New: func() any { return new(laneBatch) }}

func newLane(p *Producer, partition uint32) *lane {
	return &lane{producer: p, ref: wire.PartitionRef{TopicRef: p.topic, Partition: partition}, wake: make(chan struct{}, 1)}
}

// enqueue needs the producer's mutex.
func (l *lane) enqueue(r *Record, report func(Outcome)) {
	if n := len(l.queue); n == 0 || len(l.queue[n-1].bytes)+r.size() > l.producer.batchBytes {
		l.queue = append(l.queue, laneBatches.Get().(*laneBatch))
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
	b := l.queue[len(l.queue)-1]
	b.add(r)
	b.reports = append(b.reports, report)
	l.taken++
	if !l.running {
		l.running = true
		l.producer.senders.Go(l.run)
	}
}

func (l *lane) run() {
	for l.refill() {
		l.step()
		l.report()
	}
}

// refill moves batches into the window. If there are none at all, it ends the
// goroutine's turn and returns false.
func (l *lane) refill() bool {
	l.producer.mu.Lock()
	defer l.producer.mu.Unlock()
	l.admit(min(maxWindow-len(l.window), len(l.queue)))
	l.running = len(l.window) > 0
	if p := l.producer; l.running && p.recountIsDue() {
		p.senders.Go(func() { p.recount(p.life) })
	}
	return l.running
}

// admit needs the producer's mutex.
func (l *lane) admit(batches int) {
	l.window = append(l.window, l.queue[:batches]...)
	clear(l.queue[:batches])
	l.queue = l.queue[batches:]
}

// report gives out the outcomes at the front of the window.
func (l *lane) report() {
	for len(l.window) > 0 && l.window[0].settled {
		b := l.window[0]
		l.window = slices.Delete(l.window, 0, 1)
		l.retry = backoff{}
		outcome := Outcome{Partition: l.ref.Partition, Err: b.err}
		for i, report := range b.reports {
			if b.err == nil {
				outcome.Offset = b.offset + uint64(i)
			}
			if report != nil {
				report(outcome)
			}
		}
		l.release(b)
	}
}

func (l *lane) release(b *laneBatch) {
	p := l.producer
	p.mu.Lock()
	p.buffered -= len(b.bytes) - wire.BatchHeaderSize
	l.reported += uint64(b.count)
	if p.firstErr == nil {
		p.firstErr = b.err
	}
	p.announceProgress()
	p.mu.Unlock()

	if cap(b.bytes) <= maxPooledBatch {
		b.Reset()
		clear(b.reports)
		b.reports, b.delivery, b.request.uncertain = b.reports[:0], delivery{}, false
		laneBatches.Put(b)
	}
}
