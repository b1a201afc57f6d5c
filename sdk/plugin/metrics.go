package plugin

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

// metricsPause is the least time between two updates, and so how far the broker's values lag.
const metricsPause = 100 * time.Millisecond

// metrics counts in this process, so that no Add waits for the broker.
type metrics struct {
	life    context.Context
	broker  pluginv1.HostClient
	changed chan struct{}
	// sending keeps updates in order.
	sending sync.Mutex

	mu     sync.Mutex
	values map[string]float64
}

func newMetrics(life context.Context, broker pluginv1.HostClient) *metrics {
	m := &metrics{life: life, broker: broker, changed: make(chan struct{}, 1), values: map[string]float64{}}
	go func() {
		for range m.changed {
			m.flush(life)
			time.Sleep(metricsPause)
		}
	}()
	return m
}

func (m *metrics) flush(ctx context.Context) {
	m.sending.Lock()
	defer m.sending.Unlock()

	m.mu.Lock()
	request := &pluginv1.UpdateMetricsRequest{Values: maps.Clone(m.values)}
	m.mu.Unlock()
	if len(request.Values) > 0 {
		_, _ = m.broker.UpdateMetrics(ctx, request) // the next one has all that this had
	}
}

func (m *metrics) Counter(name, help string) (module.Counter, error) {
	return m.register(name, help, false)
}

func (m *metrics) Gauge(name, help string) (module.Gauge, error) { return m.register(name, help, true) }

func (m *metrics) register(name, help string, gauge bool) (module.Gauge, error) {
	if _, err := m.broker.RegisterMetric(m.life, &pluginv1.RegisterMetricRequest{Name: name, Help: help, Gauge: gauge}); err != nil {
		return nil, err
	}
	return metric{m, name}, nil
}

type metric struct {
	all  *metrics
	name string
}

func (m metric) Add(delta float64) { m.update(func(old float64) float64 { return old + delta }) }
func (m metric) Set(value float64) { m.update(func(float64) float64 { return value }) }

func (m metric) update(next func(old float64) float64) {
	m.all.mu.Lock()
	m.all.values[m.name] = next(m.all.values[m.name])
	m.all.mu.Unlock()
	select {
	case m.all.changed <- struct{}{}:
	default:
	}
}
