package bench

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// figures describe one pass, or the medians of several. Latencies are those of
// a request, in microseconds.
type figures struct {
	messagesPerSecond, p50, p99, p999 float64
}

// newHistogram takes nanoseconds, to three significant digits.
func newHistogram() *hdrhistogram.Histogram { return hdrhistogram.New(1, int64(10*time.Minute), 3) }

func figuresOf(messages int64, elapsed time.Duration, latencies *hdrhistogram.Histogram) figures {
	at := func(percentile float64) float64 { return float64(latencies.ValueAtPercentile(percentile)) / 1e3 }
	return figures{float64(messages) / elapsed.Seconds(), at(50), at(99), at(99.9)}
}

// medians takes the median of each figure by itself.
func medians(passes []figures) figures {
	median := func(figure func(figures) float64) float64 {
		var values []float64
		for _, pass := range passes {
			values = append(values, figure(pass))
		}
		slices.Sort(values)
		return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	}
	return figures{
		median(func(f figures) float64 { return f.messagesPerSecond }),
		median(func(f figures) float64 { return f.p50 }),
		median(func(f figures) float64 { return f.p99 }),
		median(func(f figures) float64 { return f.p999 }),
	}
}

// series is one server's measured passes.
type series struct {
	server        string
	writes, reads []figures
}

// report prints a load's table. It adds the ratios of each series to the last, and
// of a plugin to the same transport in process.
func report(out io.Writer, load Load, results []series) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "\n%v\n\t\tmsg/s\tMB/s\tp50 µs\tp99 µs\tp99.9 µs\t\n", load)
	rows := func(operation string, passes func(series) []figures) {
		for _, result := range results {
			f := medians(passes(result))
			fmt.Fprintf(table, "%s\t%s\t%.0f\t%.1f\t%.1f\t%.1f\t%.1f\t\n",
				operation, result.server, f.messagesPerSecond, f.messagesPerSecond*float64(load.Size)/1e6, f.p50, f.p99, f.p999)
		}
		ratios := func(result, base series) {
			a, b := medians(passes(result)), medians(passes(base))
			fmt.Fprintf(table, "%s\t%s/%s\t%.2f\t%.2[4]f\t%.2f\t%.2f\t%.2f\t\n",
				operation, result.server, base.server, a.messagesPerSecond/b.messagesPerSecond, a.p50/b.p50, a.p99/b.p99, a.p999/b.p999)
		}
		others := results[:len(results)-1]
		for _, result := range others {
			ratios(result, results[len(others)])
			if twin := slices.IndexFunc(others, func(s series) bool { return s.server+pluginSuffix == result.server }); twin >= 0 {
				ratios(result, others[twin])
			}
		}
	}
	rows("write", func(s series) []figures { return s.writes })
	rows("read", func(s series) []figures { return s.reads })
	return table.Flush()
}
