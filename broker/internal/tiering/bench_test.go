package tiering_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/client"
)

const (
	benchMessageSize = 1000
	benchBatch       = 500
)

// tiered returns a client on TCP, and how many messages its partition has. All
// but the last few are only in the store.
func tiered(b *testing.B, store *memStore, segmentSize, segments int) (*client.Partition, int) {
	quiet := brokertest.Configure(func(c *config.Config) { c.Logger = hclog.NewNullLogger() })
	broker := brokertest.Start(b, quiet, withStore(store, config.Tiering{}))
	c, ctx := broker.Client(), b.Context()
	_, err := c.CreateStream(ctx, "s")
	must(b, err)
	_, err = c.CreateTopic(ctx, "s", "t", 1, map[string]string{"segment_size": fmt.Sprint(segmentSize), "durability": "replicated"})
	must(b, err)
	partition, sent := c.Partition("s", "t", 0), 0
	for ; ; sent += benchBatch {
		topic, err := c.Topic(ctx, "s", "t")
		if must(b, err); int(topic.Partitions[0].Segments) > segments {
			break
		}
		_, err = partition.Send(ctx, batchOf(b, benchBatch))
		must(b, err)
	}
	for {
		time.Sleep(200 * time.Millisecond)
		if metrics := broker.Status().Metrics; metrics["galgo_tiering_uploads_total"] == float64(segments) && metrics["galgo_tiering_local_bytes"] < 1<<20 {
			return partition, sent
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func batchOf(b *testing.B, count int) *client.Batch {
	batch, payload := new(client.Batch), make([]byte, benchMessageSize)
	for range count {
		must(b, batch.Append(client.Record{Payload: payload}))
	}
	return batch
}

// line is a body that shares a limited line with all others.
type line struct {
	io.Reader
	limiter *rate.Limiter
}

func (l line) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p[:min(len(p), 128<<10)])
	_ = l.limiter.WaitN(context.Background(), n) // it fails only beyond the burst
	return n, err
}

// BenchmarkColdRead compares a client's sequential read with a plain download
// of the same objects, one whole get after another.
func BenchmarkColdRead(b *testing.B) {
	store, limiter := newMemStore(), rate.NewLimiter(200e6, 1<<20)
	store.paced = func(body io.Reader) io.Reader { return line{body, limiter} }
	partition, sent := tiered(b, store, 32<<20, 12) // six times the cache

	download := func(b *testing.B) (bytes int64) {
		buffer := make([]byte, 128<<10)
		for _, key := range store.keys() {
			body, err := store.Get(b.Context(), key, 0, int64(len(store.object(key))))
			for err == nil {
				var n int
				n, err = body.Read(buffer)
				bytes += int64(n)
			}
		}
		return bytes
	}
	read := func(b *testing.B) {
		var polled client.Polled
		for next := 0; next < sent; next += len(polled.Messages) {
			must(b, partition.Poll(b.Context(), client.PollRequest{From: client.AtOffset(uint64(next))}, &polled))
			if len(polled.Messages) == 0 || polled.Messages[0].Offset != uint64(next) {
				b.Fatalf("a poll from offset %d gave %d messages", next, len(polled.Messages))
			}
		}
	}
	for _, latency := range []time.Duration{0, 20 * time.Millisecond} {
		b.Run("latency="+latency.String(), func(b *testing.B) {
			store.setFault(func(context.Context, string, string) error {
				time.Sleep(latency)
				return nil
			})
			var bytes int64
			var plain, cold time.Duration
			for b.Loop() {
				began := time.Now()
				bytes += download(b)
				between := time.Now()
				read(b)
				plain, cold = plain+between.Sub(began), cold+time.Since(between)
			}
			b.ReportMetric(float64(bytes)/1e6/plain.Seconds(), "plain-MB/s")
			b.ReportMetric(float64(bytes)/1e6/cold.Seconds(), "cold-MB/s")
			b.ReportMetric(plain.Seconds()/cold.Seconds(), "cold/plain")
		})
	}
}

// BenchmarkTailBesideStalledReads times a send and the poll that fetches it, with
// and without cold reads of the same client and partition waiting for a stalled store.
func BenchmarkTailBesideStalledReads(b *testing.B) {
	const coldReads, samples = 64, 2000
	store := newMemStore()
	partition, sent := tiered(b, store, 1<<20, 8)
	store.setFault(func(ctx context.Context, op, _ string) error {
		if op == "get" || op == "put" { // so that the tail stays local, and both phases do the same
			<-ctx.Done()
		}
		return ctx.Err()
	})
	sample := func(into *[]time.Duration) {
		var polled client.Polled
		for range samples {
			batch, began := batchOf(b, 1), time.Now()
			offset, err := partition.Send(b.Context(), batch)
			must(b, err)
			must(b, partition.Poll(b.Context(), client.PollRequest{From: client.AtOffset(offset)}, &polled))
			if *into = append(*into, time.Since(began)); len(polled.Messages) != 1 {
				b.Fatalf("the tail gave %d messages", len(polled.Messages))
			}
		}
	}
	var quiet, beside []time.Duration
	for b.Loop() {
		sample(&quiet)
		ctx, cancel := context.WithCancel(b.Context())
		var waiting sync.WaitGroup
		for i := range coldReads {
			waiting.Go(func() {
				// With a wait, it is a poll that the client can cancel.
				request := client.PollRequest{From: client.AtOffset(uint64(i * sent / 2 / coldReads)), Wait: time.Second}
				if err := partition.Poll(ctx, request, new(client.Polled)); ctx.Err() == nil {
					b.Errorf("a cold read ended early, with %v", err)
				}
			})
		}
		time.Sleep(100 * time.Millisecond)
		sample(&beside)
		cancel()
		waiting.Wait()
		time.Sleep(100 * time.Millisecond)
	}
	p99 := func(times []time.Duration) float64 {
		slices.Sort(times)
		return float64(times[len(times)*99/100].Nanoseconds()) / 1e3
	}
	b.ReportMetric(p99(quiet), "quiet-p99-µs")
	b.ReportMetric(p99(beside), "stalled-p99-µs")
	b.ReportMetric(p99(beside)/p99(quiet), "stalled/quiet")
}
