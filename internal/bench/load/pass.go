package load

import (
	"slices"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Pass describes a stretch of load.
type Pass struct {
	Messages int64 `json:"messages,omitempty"`
	// Rate is in messages a second.
	Rate float64 `json:"rate,omitempty"`
	// The latencies are those of a request, in microseconds.
	P50  float64 `json:"p50_us,omitempty"`
	P99  float64 `json:"p99_us,omitempty"`
	P999 float64 `json:"p999_us,omitempty"`
}

// Tally gathers a pass, from one goroutine.
type Tally struct {
	messages  int64
	latencies *hdrhistogram.Histogram
}

// NewTally keeps latencies to three significant digits.
func NewTally() *Tally { return &Tally{latencies: hdrhistogram.New(1, int64(10*time.Minute), 3)} }

// Add counts a request.
func (t *Tally) Add(messages int, latency time.Duration) {
	t.messages += int64(messages)
	_ = t.latencies.RecordValue(min(int64(latency), t.latencies.HighestTrackableValue()))
}

// Pass sums up the requests, which took elapsed in all.
func (t *Tally) Pass(elapsed time.Duration) Pass {
	at := func(percentile float64) float64 { return float64(t.latencies.ValueAtPercentile(percentile)) / 1e3 }
	return Pass{t.messages, float64(t.messages) / elapsed.Seconds(), at(50), at(99), at(99.9)}
}

// Median returns the median of one figure over some rounds.
func Median[Round any](rounds []Round, figure func(Round) float64) float64 {
	var values []float64
	for _, round := range rounds {
		values = append(values, figure(round))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
