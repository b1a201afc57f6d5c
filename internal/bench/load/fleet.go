// Package load is the load generator of the benchmarks. It checks every offset
// and count, so that a server cannot look fast by dropping work.
package load

import (
	"context"
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Shape is the shape of the traffic.
type Shape struct {
	// Batch is the number of messages in a request, and Size that of a payload's bytes.
	Batch, Size int
	// Each client has one request in flight. It takes its share of the
	// partitions in turn, or shares one with others if there are too few.
	Clients, Partitions int
	Durability          string
}

func (s Shape) String() string {
	clients := "1 client"
	if s.Clients > 1 {
		clients = fmt.Sprintf("%d clients", s.Clients)
	}
	return fmt.Sprintf("%d x %d B, %s, %s", s.Batch, s.Size, clients, s.Durability)
}

// BatchBytes is the size of a batch with its headers.
func (s Shape) BatchBytes() int64 {
	return wire.BatchHeaderSize + int64(s.Batch)*int64(wire.MessageHeaderSize+s.Size)
}

// BatchesEach is what each client sends to make up volume bytes.
func (s Shape) BatchesEach(volume int64) int64 { return volume / int64(s.Clients) / s.BatchBytes() }

// Fleet is all the clients of a load, on a topic that was empty.
type Fleet struct {
	shape      Shape
	workers    []*worker
	partitions []*partition
}

// partition is what the fleet knows of one.
type partition struct {
	id int
	// offsetSum adds up the offsets that its batches were given.
	batches, offsetSum atomic.Uint64
	nextRead           uint64
}

// Open has each client write a batch to each of its partitions, and reads those.
// That takes login, routing and the making of partitions out of the measurement.
func Open(ctx context.Context, shape Shape, open func(context.Context) (Channel, error)) (_ *Fleet, err error) {
	f := &Fleet{shape: shape}
	defer func() {
		if err != nil {
			f.Close()
		}
	}()
	for id := range shape.Partitions {
		f.partitions = append(f.partitions, &partition{id: id})
	}
	for id := range shape.Clients {
		channel, err := open(ctx)
		if err != nil {
			return nil, err
		}
		w := &worker{id: id, channel: channel, shape: shape}
		f.workers = append(f.workers, w)
		for i := id % shape.Partitions; i < shape.Partitions; i += shape.Clients {
			w.partitions = append(w.partitions, f.partitions[i])
		}
		if err := w.write(ctx, int64(len(w.partitions)), time.Hour); err != nil {
			return nil, err
		}
	}
	for _, w := range f.workers {
		if err := w.read(ctx); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Close closes the channels.
func (f *Fleet) Close() {
	for _, w := range f.workers {
		w.channel.Close()
	}
}

// Write has each client send that many batches, or as many as it can in duration.
func (f *Fleet) Write(ctx context.Context, batches int64, duration time.Duration) (Pass, error) {
	return f.measure(ctx, func(ctx context.Context, w *worker, _ time.Time) error { return w.write(ctx, batches, duration) })
}

// WriteAtRate sends batches by a schedule, which the clients take in turn.
// Latency counts from when a batch was due, so a stall shows in all that it delays.
func (f *Fleet) WriteAtRate(ctx context.Context, perSecond int, duration time.Duration) (Pass, error) {
	gap := time.Second / time.Duration(perSecond)
	return f.measure(ctx, func(ctx context.Context, w *worker, start time.Time) error {
		return w.writeOnSchedule(ctx, start.Add(gap*time.Duration(w.id+1)), gap*time.Duration(len(f.workers)), start.Add(max(duration, gap)))
	})
}

// Read reads all that has been written and not yet read.
func (f *Fleet) Read(ctx context.Context) (Pass, error) {
	return f.measure(ctx, func(ctx context.Context, w *worker, _ time.Time) error { return w.read(ctx) })
}

// measure runs pass on all workers at once.
func (f *Fleet) measure(ctx context.Context, pass func(context.Context, *worker, time.Time) error) (Pass, error) {
	for _, w := range f.workers {
		w.tally = NewTally()
	}
	runtime.GC() // of what setting up left
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for _, w := range f.workers {
		group.Go(func() error { return pass(ctx, w, start) })
	}
	if err := group.Wait(); err != nil {
		return Pass{}, err
	}
	elapsed := time.Since(start)

	all := NewTally()
	for _, w := range f.workers {
		all.messages += w.tally.messages
		all.latencies.Merge(w.tally.latencies)
	}
	return all.Pass(elapsed), f.checkOffsets()
}

// checkOffsets covers shared partitions, where no one client knows the next offset.
func (f *Fleet) checkOffsets() error {
	for _, p := range f.partitions {
		if n := p.batches.Load(); p.offsetSum.Load() != n*(n-1)/2*uint64(f.shape.Batch) {
			return fmt.Errorf("the %d batches of partition %d were not stored back to back", n, p.id)
		}
	}
	return nil
}
