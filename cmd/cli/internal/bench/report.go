package bench

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/galgo-mq/galgo/internal/bench/load"
)

// medians takes the median of each figure by itself.
func medians(passes []load.Pass) load.Pass {
	return load.Pass{
		Rate: load.Median(passes, func(p load.Pass) float64 { return p.Rate }),
		P50:  load.Median(passes, func(p load.Pass) float64 { return p.P50 }),
		P99:  load.Median(passes, func(p load.Pass) float64 { return p.P99 }),
		P999: load.Median(passes, func(p load.Pass) float64 { return p.P999 }),
	}
}

// series is one server's measured passes.
type series struct {
	server        string
	writes, reads []load.Pass
}

// report prints a load's table. It adds the ratios of each series to the last, and
// of a plugin to the same transport in process.
func report(out io.Writer, shape load.Shape, results []series) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "\n%v\n\t\tmsg/s\tMB/s\tp50 µs\tp99 µs\tp99.9 µs\t\n", shape)
	rows := func(operation string, passes func(series) []load.Pass) {
		for _, result := range results {
			f := medians(passes(result))
			fmt.Fprintf(table, "%s\t%s\t%.0f\t%.1f\t%.1f\t%.1f\t%.1f\t\n",
				operation, result.server, f.Rate, f.Rate*float64(shape.Size)/1e6, f.P50, f.P99, f.P999)
		}
		ratios := func(result, base series) {
			a, b := medians(passes(result)), medians(passes(base))
			fmt.Fprintf(table, "%s\t%s/%s\t%.2f\t%.2[4]f\t%.2f\t%.2f\t%.2f\t\n",
				operation, result.server, base.server, a.Rate/b.Rate, a.P50/b.P50, a.P99/b.P99, a.P999/b.P999)
		}
		others := results[:len(results)-1]
		for _, result := range others {
			ratios(result, results[len(others)])
			if twin := slices.IndexFunc(others, func(s series) bool { return s.server+pluginSuffix == result.server }); twin >= 0 {
				ratios(result, others[twin])
			}
		}
	}
	rows("write", func(s series) []load.Pass { return s.writes })
	rows("read", func(s series) []load.Pass { return s.reads })
	return table.Flush()
}
