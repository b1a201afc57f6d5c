package bench

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/sync/errgroup"
)

// worker is one client. It has a partition to itself and one request in flight.
type worker struct {
	channel channel
	load    Load
	// nextWrite and nextRead are offsets.
	nextWrite, nextRead uint64

	// These are about the current pass.
	messages  int64
	latencies *hdrhistogram.Histogram
}

// newWorker writes and reads one batch, which takes login, routing and the
// making of the partition out of the measurement.
func newWorker(ctx context.Context, channel channel, load Load) (*worker, error) {
	w := &worker{channel: channel, load: load, latencies: newHistogram()}
	if err := w.write(ctx, 1, time.Hour); err != nil {
		return nil, err
	}
	return w, w.read(ctx)
}

// write sends at least one batch.
func (w *worker) write(ctx context.Context, batches int64, duration time.Duration) error {
	start := time.Now()
	for sent := time.Duration(0); batches > 0 && sent < duration; batches-- {
		offset, err := w.channel.send(ctx)
		if err != nil {
			return err
		}
		if offset != w.nextWrite {
			return fmt.Errorf("a batch was stored at offset %d, not %d", offset, w.nextWrite)
		}
		w.nextWrite += uint64(w.load.Batch)
		sent = w.record(w.load.Batch, start, sent)
	}
	return nil
}

// read reads all that has been written and not yet read.
func (w *worker) read(ctx context.Context) error {
	start := time.Now()
	for sent := time.Duration(0); w.nextRead < w.nextWrite; {
		got, err := w.channel.poll(ctx, w.nextRead)
		if err != nil {
			return err
		}
		if err := w.check(got); err != nil {
			return err
		}
		w.nextRead += got.count
		sent = w.record(int(got.count), start, sent)
	}
	return nil
}

func (w *worker) check(got polled) error {
	if got.count == 0 || w.nextRead+got.count > w.nextWrite {
		return fmt.Errorf("a read at offset %d gave %d messages, of %d written", w.nextRead, got.count, w.nextWrite)
	}
	if got.first != w.nextRead || got.last != w.nextRead+got.count-1 || got.lastSize != w.load.Size {
		return fmt.Errorf("a read at offset %d gave %d messages at offsets %d to %d, the last of %d bytes", w.nextRead, got.count, got.first, got.last, got.lastSize)
	}
	return nil
}

// record counts a request that was sent at start+sent. It returns the time
// since start, which is when the next one is sent.
func (w *worker) record(messages int, start time.Time, sent time.Duration) time.Duration {
	now := time.Since(start)
	w.messages += int64(messages)
	_ = w.latencies.RecordValue(min(int64(now-sent), w.latencies.HighestTrackableValue()))
	return now
}

// measure runs pass on all workers at once.
func measure(ctx context.Context, workers []*worker, pass func(context.Context, *worker) error) (figures, error) {
	for _, w := range workers {
		w.messages = 0
		w.latencies.Reset()
	}
	runtime.GC() // of what setting up left
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for _, w := range workers {
		group.Go(func() error { return pass(ctx, w) })
	}
	if err := group.Wait(); err != nil {
		return figures{}, err
	}
	elapsed := time.Since(start)

	messages, latencies := int64(0), newHistogram()
	for _, w := range workers {
		messages += w.messages
		latencies.Merge(w.latencies)
	}
	return figuresOf(messages, elapsed, latencies), nil
}
