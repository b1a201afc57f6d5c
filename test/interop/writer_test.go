//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
)

type place struct {
	partition uint32
	offset    uint64
}

// writer keeps one client's high-level producer sending numbered messages to
// every partition of the default topic, and remembers what it was told.
type writer struct {
	client string
	// hurry takes away the pause between sends, so that one is nearly always in flight.
	hurry atomic.Bool
	stop  func()

	mu           sync.Mutex
	acknowledged map[string]place
	// counts holds the number of acknowledgements from each partition.
	counts   map[uint32]int
	failures []error
}

// sender stores messages, and says where.
type sender func([]message) ([]place, error)

func startWriter(t *testing.T, name, addr string) *writer {
	t.Helper()
	w := &writer{client: name, acknowledged: map[string]place{}, counts: map[uint32]int{}}
	open := openOutsideSender
	if name == ours {
		open = openGoSender
	}
	send := open(t, name, addr)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for n := 0; ctx.Err() == nil && !t.Failed(); n += 2 {
			batch := []message{{Payload: fmt.Sprint(name, " ", n)}, {Payload: fmt.Sprint(name, " ", n+1)}}
			places, err := send(batch)
			w.record(batch, places, err)
			if !w.hurry.Load() {
				time.Sleep(50 * time.Millisecond)
			}
		}
	})
	w.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(w.stop)
	return w
}

func openOutsideSender(t *testing.T, name, addr string) sender {
	d := connect(t, name, addr)
	d.do(request{Op: "open_producer", Balanced: true})
	return func(batch []message) (places []place, _ error) {
		d.start(request{Op: "produce", Messages: batch})
		got := d.finish()
		if got.Error != "" || got.Offset == nil {
			return nil, fmt.Errorf("no offset: %s", got.Error)
		}
		for i := range uint64(len(batch)) {
			places = append(places, place{got.Partition, *got.Offset + i})
		}
		return places, nil
	}
}

func openGoSender(t *testing.T, _, addr string) sender {
	producer, err := goClient(t, addr).NewProducer(t.Context(), client.ProducerConfig{Stream: defaultStream, Topic: defaultTopic})
	check(t, err)
	return func(batch []message) (_ []place, err error) {
		places := make([]place, len(batch))
		for i, m := range batch {
			err = errors.Join(err, producer.Produce(t.Context(), client.Record{Payload: []byte(m.Payload)}, func(o client.Outcome) {
				places[i] = place{o.Partition, o.Offset}
			}))
		}
		return places, errors.Join(err, producer.Flush(t.Context()))
	}
}

func (w *writer) record(batch []message, places []place, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.failures = append(w.failures, err)
		return
	}
	for i, m := range batch {
		w.acknowledged[m.Payload] = places[i]
		w.counts[places[i].partition]++
	}
}

// advances returns a condition that holds once each of the partitions has
// acknowledged n more messages than by now.
func (w *writer) advances(partitions uint32, n int) func() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	goals := map[uint32]int{}
	for partition := range partitions {
		goals[partition] = w.counts[partition] + n
	}
	return func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		for partition, goal := range goals {
			if w.counts[partition] < goal {
				return false
			}
		}
		return true
	}
}
