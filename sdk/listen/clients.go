package listen

import (
	"context"
	"sync"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Clients runs a transport's connections, counts them in the instance's
// metrics, and drains them when it stops.
type Clients struct {
	accepted module.Counter
	open     module.Gauge

	stopping, abandoning context.Context
	stop, abandon        context.CancelFunc

	mu      sync.Mutex
	running sync.WaitGroup
}

// NewClients registers the metrics connections_accepted_total and connections.
func NewClients(host module.Host) (*Clients, error) {
	accepted, err := host.Metrics().Counter("connections_accepted_total", "Connections accepted.")
	if err != nil {
		return nil, err
	}
	open, err := host.Metrics().Gauge("connections", "Connections that are open now.")
	if err != nil {
		return nil, err
	}
	c := &Clients{accepted: accepted, open: open}
	c.stopping, c.stop = context.WithCancel(context.Background())
	c.abandoning, c.abandon = context.WithCancel(context.Background())
	return c, nil
}

// Go serves one connection on a new goroutine. Drain asks serve to finish by
// ending its ctx, and calls breakOff if that takes too long. Once Drain has
// begun, Go calls breakOff alone.
func (c *Clients) Go(serve func(ctx context.Context), breakOff func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping.Err() != nil {
		breakOff()
		return
	}
	c.accepted.Add(1)
	c.open.Add(1)
	c.running.Go(func() {
		defer c.open.Add(-1)
		defer context.AfterFunc(c.abandoning, breakOff)()
		serve(c.stopping)
	})
}

// Drain returns once every connection has ended. Those that are left when ctx
// is done are broken off.
func (c *Clients) Drain(ctx context.Context) {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	defer context.AfterFunc(ctx, c.abandon)()
	c.running.Wait()
}
