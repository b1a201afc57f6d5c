package core_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
)

// These benchmarks run the kernel on the real disk, with its files in the page
// cache. Each takes turns between its variants and reports their ratios, so
// that a noisy machine slows all alike.

const (
	benchSegmentSize = 256 << 10
	benchBatch       = 8
	benchMessageSize = 1000
)

// benchFill returns a stopped kernel's directory, with one partition of that
// many sealed segments.
func benchFill(b *testing.B, sealed int, segmentSize int64) string {
	dir := b.TempDir()
	l := storageOpenLive(b, vfs.OS{}, dir, segmentSize)
	defer l.close()
	l.create()
	batch := rig.Batch(slices.Repeat([]string{strings.Repeat(".", benchMessageSize)}, benchBatch)...)
	for sent, segments := 0, 0; segments <= sealed; sent++ {
		send := &core.Append{Write: rig.Write(l.key()), Batch: batch}
		send.Sync = sent%256 == 0 // or unsynced segments would use up the descriptors
		l.do(send, &send.Call)
		segments, _ = l.plan().View.Extent(0)
	}
	return dir
}

// benchInTurn returns the median of the nanoseconds that each variant gives.
func benchInTurn(b *testing.B, variants ...func() time.Duration) []float64 {
	times := make([][]time.Duration, len(variants))
	for b.Loop() {
		for _, i := range rand.Perm(len(variants)) {
			times[i] = append(times[i], variants[i]())
		}
	}
	b.ReportMetric(0, "ns/op") // a sum over the variants means nothing
	medians := make([]float64, len(variants))
	for i, taken := range times {
		slices.Sort(taken)
		medians[i] = float64(taken[len(taken)/2])
	}
	return medians
}

// BenchmarkRandomRead plans and reads one message at a random offset, after a
// restart and with 16 handles cached. Its target is a ratio of at most 1.5.
func BenchmarkRandomRead(b *testing.B) {
	among := func(sealed int) func() time.Duration {
		l := storageOpenLive(b, vfs.OS{}, benchFill(b, sealed, benchSegmentSize), benchSegmentSize)
		b.Cleanup(l.close)
		rng := rand.New(rand.NewPCG(1, 0))
		return func() time.Duration {
			// A turn averages cache hits and misses, and yet is seldom preempted.
			const reads = 20
			start := time.Now()
			for range reads {
				var out core.Batches
				plan := l.plan()
				offset := rng.Uint64N(plan.End)
				if err := plan.View.Read(core.Query{Offset: offset, Count: 1, MaxBytes: math.MaxInt32}, &out); err != nil || out.Count != 1 || out.Next != offset+1 {
					b.Fatalf("offset %d gave %d messages, %v", offset, out.Count, err)
				}
				out.Release()
			}
			return time.Since(start) / reads
		}
	}
	ns := benchInTurn(b, among(100), among(1000))
	b.ReportMetric(ns[0], "ns/read-among-100")
	b.ReportMetric(ns[1], "ns/read-among-1000")
	b.ReportMetric(ns[1]/ns[0], "ratio")
}

// BenchmarkRestart opens a stopped kernel, until its partition answers. It
// compares 100 sealed segments with ten times the data: in 100 larger segments,
// and in 1,000.
func BenchmarkRestart(b *testing.B) {
	with := func(sealed int, segmentSize int64) func() time.Duration {
		dir := benchFill(b, sealed, segmentSize)
		return func() time.Duration {
			start := time.Now()
			l := storageOpenLive(b, vfs.OS{}, dir, segmentSize)
			defer l.close()
			if segments, _ := l.plan().View.Extent(0); segments != sealed+1 {
				b.Fatalf("found %d segments", segments)
			}
			return time.Since(start)
		}
	}
	ns := benchInTurn(b, with(100, benchSegmentSize), with(100, 10*benchSegmentSize), with(1000, benchSegmentSize))
	b.ReportMetric(ns[0]/1000, "µs/restart")
	b.ReportMetric(ns[1]/ns[0], "ratio-10x-size")
	b.ReportMetric(ns[2]/ns[0], "ratio-10x-count")
	b.ReportMetric((ns[2]-ns[0])/900, "ns/segment")
}
