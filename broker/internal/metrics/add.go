package metrics

import "github.com/prometheus/client_golang/prometheus"

// Add adds a metric that another part of the broker keeps.
func (r *Registry) Add(metric prometheus.Collector) { r.registry.MustRegister(metric) }
