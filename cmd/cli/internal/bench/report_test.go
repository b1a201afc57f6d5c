package bench

import (
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/internal/bench/load"
)

func TestReportGivesMediansAndTheirRatios(t *testing.T) {
	pass := func(rate, p50, p99, p999 float64) load.Pass {
		return load.Pass{Rate: rate, P50: p50, P99: p99, P999: p999}
	}
	var out strings.Builder
	err := report(&out, load.Shape{Batch: 10, Size: 1000, Clients: 2, Durability: "persisted"}, []series{
		{"galgo", []load.Pass{pass(9000, 1, 60, 90), pass(1000, 30, 1, 99), pass(3000, 99, 99, 1)}, []load.Pass{pass(1000, 1, 2, 3), pass(3000, 3, 4, 5)}},
		{"floor", []load.Pass{pass(4000, 20, 30, 30)}, []load.Pass{pass(8000, 2, 2, 2)}},
	})
	const want = "10 x 1000 B, 2 clients, persisted msg/s MB/s p50 µs p99 µs p99.9 µs " +
		"write galgo 3000 3.0 30.0 60.0 90.0 write floor 4000 4.0 20.0 30.0 30.0 write galgo/floor 0.75 0.75 1.50 2.00 3.00 " +
		"read galgo 2000 2.0 2.0 3.0 4.0 read floor 8000 8.0 2.0 2.0 2.0 read galgo/floor 0.25 0.25 1.00 1.50 2.00"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want || err != nil {
		t.Errorf("%v:\n%s", err, &out)
	}
}
