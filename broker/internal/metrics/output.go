package metrics

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

// Write writes the metrics in Prometheus's text format. Without withNames, it
// leaves out those that name streams, topics and consumers.
func (r *Registry) Write(w io.Writer, withNames bool) error {
	sources := prometheus.Gatherers{r.registry, r.process}
	if withNames {
		sources = append(sources, r.topics)
	}
	families, _ := sources.Gather() // after an error it still has the rest
	for _, family := range families {
		if !withNames && family.GetName() == overtakenName {
			continue
		}
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return nil
}

// Values returns the metrics that are cheap to read, by name and sorted labels.
// It leaves out a value that JSON has no number for.
func (r *Registry) Values() map[string]float64 {
	values := map[string]float64{}
	set := func(name string, value float64, labels ...string) {
		if len(labels) > 0 {
			name += "{" + strings.Join(slices.Sorted(slices.Values(labels)), ",") + "}"
		}
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			values[name] = value
		}
	}
	families, _ := r.registry.Gather() // after an error it still has the rest
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			var labels []string
			for _, label := range metric.GetLabel() {
				labels = append(labels, fmt.Sprintf("%s=%q", label.GetName(), label.GetValue()))
			}
			name, histogram := family.GetName(), metric.GetHistogram()
			if histogram == nil {
				set(name, metric.GetCounter().GetValue()+metric.GetGauge().GetValue(), labels...)
				continue
			}
			for _, bucket := range histogram.GetBucket() {
				set(name+"_bucket", float64(bucket.GetCumulativeCount()), append(labels, bucketLabel(bucket.GetUpperBound()))...)
			}
			set(name+"_bucket", float64(histogram.GetSampleCount()), append(labels, bucketLabel(math.Inf(1)))...)
			set(name+"_count", float64(histogram.GetSampleCount()), labels...)
			set(name+"_sum", histogram.GetSampleSum(), labels...)
		}
	}
	return values
}

func bucketLabel(bound float64) string { return `le="` + strconv.FormatFloat(bound, 'g', -1, 64) + `"` }

// sink takes the values that a collector has just read.
type sink chan<- prometheus.Metric

func collect(read func(sink)) prometheus.Collector { return unchecked(read) }

// unchecked describes no metrics, so that registering it reads nothing.
type unchecked func(sink)

func (unchecked) Describe(chan<- *prometheus.Desc)       {}
func (u unchecked) Collect(out chan<- prometheus.Metric) { u(out) }

// family returns a function that gives one series of a metric.
func (out sink) family(kind prometheus.ValueType, name, help string, labels ...string) func(value float64, labels ...string) {
	desc := prometheus.NewDesc(name, help, labels, nil)
	return func(value float64, labels ...string) {
		if metric, err := prometheus.NewConstMetric(desc, kind, value, labels...); err == nil {
			out <- metric
		}
	}
}

func (out sink) gauge(name, help string, value float64) {
	out.family(prometheus.GaugeValue, name, help)(value)
}

func (out sink) counter(name, help string, value uint64) {
	out.family(prometheus.CounterValue, name, help)(float64(value))
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
