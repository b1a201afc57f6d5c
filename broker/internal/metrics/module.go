package metrics

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/galgo-mq/galgo/sdk/module"
)

// ForModule returns where one module instance registers its metrics.
func (r *Registry) ForModule(kind module.Kind, instance string) module.Metrics {
	return moduleMetrics{r.registry, kind, instance}
}

type moduleMetrics struct {
	registry *prometheus.Registry
	kind     module.Kind
	instance string
}

func (m moduleMetrics) opts(name, help string) prometheus.Opts {
	return prometheus.Opts{Namespace: "galgo", Subsystem: string(m.kind), Name: name, Help: help, ConstLabels: prometheus.Labels{"module": m.instance}}
}

func (m moduleMetrics) Counter(name, help string) (module.Counter, error) {
	return register(m.registry, name, prometheus.NewCounter(prometheus.CounterOpts(m.opts(name, help))))
}

func (m moduleMetrics) Gauge(name, help string) (module.Gauge, error) {
	return register(m.registry, name, prometheus.NewGauge(prometheus.GaugeOpts(m.opts(name, help))))
}

var validName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

func register[M prometheus.Collector](registry *prometheus.Registry, name string, metric M) (M, error) {
	if !validName.MatchString(name) {
		return metric, fmt.Errorf("the metric name %q must be lower-case letters, digits and underscores", name)
	}
	err := registry.Register(metric)
	if again, is := errors.AsType[prometheus.AlreadyRegisteredError](err); is {
		// An assertion would not do, as a gauge has all of a counter's methods.
		if reflect.TypeOf(again.ExistingCollector) == reflect.TypeOf(metric) {
			return again.ExistingCollector.(M), nil
		}
	}
	return metric, err
}
