package load

import (
	"context"
	"fmt"
	"time"
)

// worker is one client.
type worker struct {
	id         int
	channel    Channel
	shape      Shape
	partitions []*partition
	// turn is the index of the partition that gets the next batch.
	turn int
	// tally is nil until the first measured pass.
	tally *Tally
}

// write sends at least one batch.
func (w *worker) write(ctx context.Context, batches int64, duration time.Duration) error {
	start := time.Now()
	for sent := time.Duration(0); ; {
		if err := w.send(ctx); err != nil {
			return err
		}
		sent = w.record(w.shape.Batch, start, sent)
		if batches--; batches <= 0 || sent >= duration {
			return nil
		}
	}
}

func (w *worker) writeOnSchedule(ctx context.Context, first time.Time, gap time.Duration, last time.Time) error {
	alarm, err := newAlarm()
	if err != nil {
		return err
	}
	defer alarm.close()
	for due := first; !due.After(last); due = due.Add(gap) {
		if err := alarm.sleep(time.Until(due)); err != nil {
			return err
		}
		if err := w.send(ctx); err != nil {
			return err
		}
		w.tally.Add(w.shape.Batch, time.Since(due))
	}
	return nil
}

func (w *worker) send(ctx context.Context) error {
	p := w.partitions[w.turn]
	w.turn = (w.turn + 1) % len(w.partitions)
	offset, err := w.channel.Send(ctx, p.id)
	if err != nil {
		return err
	}
	p.offsetSum.Add(offset)
	want := (p.batches.Add(1) - 1) * uint64(w.shape.Batch)
	if alone := w.shape.Clients <= w.shape.Partitions; alone && offset != want {
		return fmt.Errorf("a batch was stored at offset %d, not %d", offset, want)
	}
	return nil
}

// read takes the partitions in turn. A shared one is read by its first writer.
func (w *worker) read(ctx context.Context) error {
	start := time.Now()
	for sent, more := time.Duration(0), w.id < w.shape.Partitions; more; {
		more = false
		for _, p := range w.partitions {
			end := p.batches.Load() * uint64(w.shape.Batch)
			if p.nextRead == end {
				continue
			}
			got, err := w.channel.Poll(ctx, p.id, p.nextRead)
			if err != nil {
				return err
			}
			if err := w.check(got, p.nextRead, end); err != nil {
				return err
			}
			p.nextRead += got.Count
			sent, more = w.record(int(got.Count), start, sent), true
		}
	}
	return nil
}

func (w *worker) check(got Polled, from, end uint64) error {
	if got.Count == 0 || from+got.Count > end {
		return fmt.Errorf("a read at offset %d gave %d messages, of %d written", from, got.Count, end)
	}
	if got.First != from || got.Last != from+got.Count-1 || got.LastSize != w.shape.Size {
		return fmt.Errorf("a read at offset %d gave %d messages at offsets %d to %d, the last of %d bytes", from, got.Count, got.First, got.Last, got.LastSize)
	}
	return nil
}

// record counts a request that was sent at start+sent. It returns the time
// since start, which is when the next one is sent.
func (w *worker) record(messages int, start time.Time, sent time.Duration) time.Duration {
	now := time.Since(start)
	if w.tally != nil {
		w.tally.Add(messages, now-sent)
	}
	return now
}
