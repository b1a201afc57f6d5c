package metrics_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestCountingARequestAllocatesNothing(t *testing.T) {
	r := metrics.New()
	allocations := testing.AllocsPerRun(100, func() {
		r.MessagesIn.Add(1)
		r.Answered(metrics.Send, r.Now())
		r.Failed(wire.StatusNotAccepted)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestLabelsAreBoundedAndLoseNoCount(t *testing.T) {
	const many = 1100
	r := metrics.New()
	r.AddTopics(func(yield func(metrics.Topic) bool) {
		for i := range many {
			if !yield(metrics.Topic{Stream: "s", Name: fmt.Sprint(i), Kept: 2, Groups: []metrics.Group{{Name: "g", Lag: 3}}}) {
				return
			}
		}
	})
	for i := range many {
		r.Overtaken("s", "t", fmt.Sprint(i), 5)
		r.Failed(wire.Status(100_000 + i))
	}
	var text strings.Builder
	if err := r.Write(&text, true); err != nil {
		t.Fatal(err)
	}
	for _, want := range []struct {
		name, rest  string
		series, sum int
	}{
		{"galgo_topic_messages", `{stream="",topic=""}`, 1025, 2 * many},
		{"galgo_group_lag_messages", `{group="",stream="",topic=""}`, 1025, 3 * many},
		{"galgo_overtaken_messages_total", `{consumer="",stream="",topic=""}`, 1025, 5 * many},
		{"galgo_request_errors_total", `{status=""}`, 129, many},
	} {
		series, sum := 0, 0
		for line := range strings.Lines(text.String()) {
			var value int
			if _, err := fmt.Sscanf(line, want.name+"{%s %d", new(string), &value); err == nil {
				series, sum = series+1, sum+value
			}
		}
		if series != want.series || sum != want.sum || !strings.Contains(text.String(), want.name+want.rest) {
			t.Errorf("%s has %d series that add up to %d, want %+v", want.name, series, sum, want)
		}
	}
}

func TestAStalledPartitionCostsAScrapeOnlyTheTopics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, recovered := metrics.New(), make(chan struct{})
		var surveys atomic.Int32
		r.AddTopics(func(yield func(metrics.Topic) bool) {
			surveys.Add(1)
			<-recovered
			yield(metrics.Topic{Stream: "s", Name: "t"})
		})
		scrape := func(responsive int, begun int32) {
			t.Helper()
			var out strings.Builder
			err := r.Write(&out, true)
			text := out.String()
			if err != nil || surveys.Load() != begun || !strings.Contains(text, "\ngalgo_messages_stored_total 0\n") ||
				!strings.Contains(text, fmt.Sprintf("\ngalgo_partitions_responsive %d\n", responsive)) || strings.Count(text, "\ngalgo_topic_messages{") != responsive {
				t.Errorf("after %d surveys: %v\n%s", surveys.Load(), err, text)
			}
		}
		scrape(0, 1)
		scrape(0, 1)
		close(recovered)
		synctest.Wait()
		scrape(1, 2)
	})
}

func TestAModulesGaugeCannotBreakTheStatus(t *testing.T) {
	r := metrics.New()
	gauge, err := r.ForModule(module.KindAuth, "auth.odd").Gauge("ratio", "A ratio.")
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range []float64{math.NaN(), math.Inf(1)} {
		gauge.Set(value)
		if _, err := json.Marshal(r.Values()); err != nil {
			t.Errorf("with %v: %v", value, err)
		}
	}
}

func BenchmarkAnswered(b *testing.B) {
	r := metrics.New()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			r.Answered(metrics.Send, r.Now())
		}
	})
}
