// Package metrics is a broker's Prometheus registry, with its own metrics and
// its modules'.
//
// What a send or a poll counts is looked up once, in New, and then costs a few
// atomic additions. All else is read from its owner when somebody asks.
package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
)

// maxNamed bounds the series of each metric whose labels clients can choose.
// Past it, further ones are added up under empty labels.
const maxNamed = 1024

// latencyBuckets are in seconds, from a write to memory to a client's timeout.
var latencyBuckets = []float64{
	25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10,
}

// Registry is safe for concurrent use.
type Registry struct {
	MessagesIn, MessagesOut, BytesIn, BytesOut prometheus.Counter
	// Handovers has one label: what ended them.
	Handovers *prometheus.CounterVec
	requests
	limits *prometheus.CounterVec
	syncs  prometheus.Histogram

	registry *prometheus.Registry
	// Only a scrape reads these two: the Go runtime's and the process's metrics,
	// and those that take a visit to every partition.
	process, topics *prometheus.Registry
	overtaken       *prometheus.CounterVec

	mu    sync.Mutex
	named map[[3]string]bool
}

// New returns a registry that no other broker shares.
func New() *Registry {
	r := &Registry{
		registry: prometheus.NewRegistry(), process: prometheus.NewRegistry(), topics: prometheus.NewRegistry(),
		named: map[[3]string]bool{},
	}
	r.process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	counter := func(name, help string) prometheus.Counter {
		c := prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
		r.Add(c)
		return c
	}
	r.MessagesIn = counter("galgo_messages_stored_total", "Messages stored.")
	r.BytesIn = counter("galgo_stored_bytes_total", "Bytes of the batches stored.")
	r.MessagesOut = counter("galgo_messages_served_total", "Messages served to readers.")
	r.BytesOut = counter("galgo_served_bytes_total", "Bytes of the batches served.")
	r.overtaken = r.counters(overtakenName,
		"Messages that retention dropped before a consumer with a stored offset had read them.", "stream", "topic", "consumer")
	r.overtaken.WithLabelValues("", "", "")
	r.Handovers = r.counters("galgo_group_handovers_total",
		"Partitions passed between live members of a group, by what ended the wait: commit, sync or timeout.", "ended_by")
	for _, end := range []string{"commit", "sync", "timeout"} {
		r.Handovers.WithLabelValues(end)
	}
	r.addRequests()
	r.addLimits()
	r.addSyncs()
	return r
}

// Add adds a metric that another part of the broker keeps.
func (r *Registry) Add(metric prometheus.Collector) { r.registry.MustRegister(metric) }

func (r *Registry) counters(name, help string, labels ...string) *prometheus.CounterVec {
	counters := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	r.Add(counters)
	return counters
}

const overtakenName = "galgo_overtaken_messages_total"

// Overtaken counts messages that a consumer lost to retention.
func (r *Registry) Overtaken(stream, topic, consumer string, messages uint64) {
	labels := [3]string{stream, topic, consumer}
	r.mu.Lock()
	if !r.named[labels] && len(r.named) >= maxNamed {
		labels = [3]string{}
	}
	r.named[labels] = true
	r.mu.Unlock()
	r.overtaken.WithLabelValues(labels[:]...).Add(float64(messages))
}
