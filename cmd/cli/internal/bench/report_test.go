package bench

import (
	"strings"
	"testing"
	"time"
)

func TestFiguresOfAPass(t *testing.T) {
	latencies := newHistogram()
	for nanoseconds := range int64(1000) {
		if err := latencies.RecordValue(nanoseconds + 1); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := figuresOf(3000, 2*time.Second, latencies), (figures{1500, 0.5, 0.99, 0.999}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReportGivesMediansAndTheirRatios(t *testing.T) {
	var out strings.Builder
	err := report(&out, Load{Batch: 10, Size: 1000, Clients: 2, Durability: "persisted"}, []series{
		{"galgo", []figures{{9000, 1, 60, 90}, {1000, 30, 1, 99}, {3000, 99, 99, 1}}, []figures{{1000, 1, 2, 3}, {3000, 3, 4, 5}}},
		{"floor", []figures{{4000, 20, 30, 30}}, []figures{{8000, 2, 2, 2}}},
	})
	const want = "10 x 1000 B, 2 clients, persisted msg/s MB/s p50 µs p99 µs p99.9 µs " +
		"write galgo 3000 3.0 30.0 60.0 90.0 write floor 4000 4.0 20.0 30.0 30.0 write galgo/floor 0.75 0.75 1.50 2.00 3.00 " +
		"read galgo 2000 2.0 2.0 3.0 4.0 read floor 8000 8.0 2.0 2.0 2.0 read galgo/floor 0.25 0.25 1.00 1.50 2.00"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want || err != nil {
		t.Errorf("%v:\n%s", err, &out)
	}
}
