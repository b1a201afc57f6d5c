package broker

import (
	"context"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/dispatch"
	"github.com/galgo-mq/galgo/broker/internal/retention"
	"github.com/galgo-mq/galgo/broker/internal/sessions"
	"github.com/galgo-mq/galgo/broker/internal/store"
)

// startUpkeep starts the periodic work. Each kind has its own goroutine, so
// that one that waits for the disk delays no other.
func (b *Broker) startUpkeep() (stop func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	dispatcher := b.services.Dispatcher
	var working sync.WaitGroup
	every := func(interval time.Duration, work func(*store.Caller)) {
		working.Go(func() {
			caller, ticker := dispatcher.Store.NewCaller(), time.NewTicker(interval)
			defer ticker.Stop()
			for {
				select {
				case <-ticker.C:
					work(caller)
				case <-ctx.Done():
					return
				}
			}
		})
	}
	every(time.Second, func(*store.Caller) { b.services.Frames.Sweep() })
	every(time.Second, func(*store.Caller) { dispatcher.CountShortage() })
	every(time.Second, new(sessions.Leases).Tend)
	every(time.Second, dispatch.ExpelUnauthorized)
	every(time.Second, dispatcher.Groups.Tend)
	every(retention.Interval, func(caller *store.Caller) { dispatcher.Retention.Sweep(ctx, caller) })
	if b.cluster != nil {
		tender := &cluster.Tender{Node: b.cluster}
		every(cluster.TendInterval, func(*store.Caller) { tender.Tend() })
	}
	return func(context.Context) error {
		cancel()
		working.Wait()
		return nil
	}
}
