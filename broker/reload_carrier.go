package broker

import (
	"context"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/host"
)

const (
	// A transport closes its listener early in its Stop, but does not say when.
	// Its successor tries this many times, with pauses that double from the first.
	portAttempts   = 6
	firstPortPause = 10 * time.Millisecond
	// maxDrainDelay is how long a transport is given to begin draining.
	maxDrainDelay = 2 * time.Second
)

// carrier is the transport that brought a reload's request. Its Stop waits for
// the reply, so the reload cannot wait for its Stop. A nil carrier is none.
type carrier struct {
	id string
	// draining is closed once the request's connection is read no more.
	draining <-chan struct{}

	stopped  chan struct{}
	breakOff context.CancelFunc
}

func (c *carrier) is(instance *host.Instance) bool { return c != nil && c.id == instance.Config.ID() }

// isStopping holds from beginStop until awaitStop has returned.
func (c *carrier) isStopping() bool { return c != nil && c.stopped != nil }

func (c *carrier) beginStop(ctx context.Context, b *Broker, instance *host.Instance) {
	stopCtx, breakOff := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	c.stopped, c.breakOff = stopped, breakOff
	go func() {
		defer close(stopped)
		b.warnOfStop(instance.Stop(stopCtx))
	}()
	select {
	case <-c.draining:
	case <-time.After(maxDrainDelay):
	}
}

// awaitStop is for once the reply is on its way, when the time to drain begins.
func (c *carrier) awaitStop() {
	defer time.AfterFunc(drainTimeout, c.breakOff).Stop()
	<-c.stopped
	c.breakOff()
	c.stopped = nil
}

// retry repeats start only while the carrier may be about to free its port.
func (c *carrier) retry(ctx context.Context, start func() error) error {
	for attempt := 1; ; attempt++ {
		began := time.Now()
		err := start()
		// A port that is taken fails at once, so a slow failure is another.
		if err == nil || !c.isStopping() || attempt == portAttempts || time.Since(began) > maxDrainDelay {
			return err
		}
		select {
		case <-time.After(firstPortPause << (attempt - 1)):
		case <-ctx.Done():
			return err
		}
	}
}
