// Package metrics is a broker's Prometheus registry, with its own metrics and
// its modules'.
package metrics

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

// maxNamedConsumers bounds the label values that clients can choose.
const maxNamedConsumers = 1024

// Registry is safe for concurrent use.
type Registry struct {
	MessagesIn, MessagesOut, BytesIn, BytesOut prometheus.Counter
	// Handovers has one label: what ended them.
	Handovers *prometheus.CounterVec

	registry  *prometheus.Registry
	overtaken *prometheus.CounterVec

	mu    sync.Mutex
	named map[[3]string]bool
}

// New returns a registry that no other broker shares.
func New() *Registry {
	r := &Registry{registry: prometheus.NewRegistry(), named: map[[3]string]bool{}}
	counter := func(name, help string) prometheus.Counter {
		c := prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
		r.registry.MustRegister(c)
		return c
	}
	r.MessagesIn = counter("galgo_messages_stored_total", "Messages stored.")
	r.BytesIn = counter("galgo_stored_bytes_total", "Bytes of the batches stored.")
	r.MessagesOut = counter("galgo_messages_served_total", "Messages served to readers.")
	r.BytesOut = counter("galgo_served_bytes_total", "Bytes of the batches served.")
	r.overtaken = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "galgo_overtaken_messages_total",
		Help: "Messages that retention dropped before a consumer with a stored offset had read them.",
	}, []string{"stream", "topic", "consumer"})
	r.Handovers = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "galgo_group_handovers_total",
		Help: "Partitions passed between live members of a group, by what ended the wait: commit, sync or timeout.",
	}, []string{"ended_by"})
	r.registry.MustRegister(r.overtaken, r.Handovers)
	return r
}

// Overtaken counts messages that a consumer lost to retention. Past the bound
// on names, they are counted under empty labels.
func (r *Registry) Overtaken(stream, topic, consumer string, messages uint64) {
	labels := [3]string{stream, topic, consumer}
	r.mu.Lock()
	if !r.named[labels] && len(r.named) >= maxNamedConsumers {
		labels = [3]string{}
	}
	r.named[labels] = true
	r.mu.Unlock()
	r.overtaken.WithLabelValues(labels[:]...).Add(float64(messages))
}

// Write writes every metric in Prometheus's text format.
func (r *Registry) Write(w io.Writer) error {
	families, _ := r.registry.Gather() // after an error it still has the rest
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return nil
}

// Values returns every metric, by its name and labels as Prometheus writes them.
func (r *Registry) Values() map[string]float64 {
	values := map[string]float64{}
	families, _ := r.registry.Gather() // after an error it still has the rest
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			var labels []string
			for _, label := range metric.GetLabel() {
				labels = append(labels, fmt.Sprintf("%s=%q", label.GetName(), label.GetValue()))
			}
			name := family.GetName()
			if len(labels) > 0 {
				name += "{" + strings.Join(labels, ",") + "}"
			}
			values[name] = metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
		}
	}
	return values
}
