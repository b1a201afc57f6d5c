package jwks

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	fetchTimeout = 5 * time.Second
	// demandGap is the least time between two fetches that callers ask for, since
	// anybody can show a token that names an unknown key.
	demandGap = 2 * time.Second
	// The pause after a failed fetch doubles from the first to the second.
	minRetryPause = time.Second
	maxRetryPause = time.Minute
)

var (
	errNoKeys  = errors.New("it publishes none that is fit for signatures")
	errStopped = errors.New("the module has stopped")
)

// Cache keeps the keys of the last fetch that succeeded. One goroutine makes
// every fetch.
type Cache struct {
	interval time.Duration
	report   func(problem error)
	life     context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu   sync.Mutex
	keys []Key
	// next is the fetch that has not begun.
	next *round
}

// round is one fetch. Callers close demanded, and err is set before done is closed.
type round struct {
	demanded, done chan struct{}
	demand         func()
	err            error
}

func newRound() *round {
	r := &round{demanded: make(chan struct{}), done: make(chan struct{})}
	r.demand = sync.OnceFunc(func() { close(r.demanded) })
	return r
}

// NewCache returns a cache that fetches every interval. It calls report when
// fetches begin to fail, and with nil when they work again.
func NewCache(interval time.Duration, report func(problem error)) *Cache {
	c := &Cache{interval: interval, report: report, next: newRound()}
	c.life, c.stop = context.WithCancel(context.Background())
	return c
}

// Start begins the first fetch, and does not wait for it.
func (c *Cache) Start(fetch func(context.Context) ([]Key, error)) {
	c.running.Go(func() { c.run(fetch) })
}

// Stop is safe before Start and when repeated.
func (c *Cache) Stop() {
	c.stop()
	c.running.Wait()
}

// Keys must not be changed.
func (c *Cache) Keys() []Key {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.keys
}

// Refresh waits for a fetch that begins after the call, so a key that it does
// not bring is truly unknown. Callers share that fetch.
func (c *Cache) Refresh(ctx context.Context) error {
	c.mu.Lock()
	r := c.next
	c.mu.Unlock()
	r.demand()
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	case <-c.life.Done():
		return errStopped
	}
}

func (c *Cache) run(fetch func(context.Context) ([]Key, error)) {
	var pause time.Duration // 0 while fetches work
	var nextDemand time.Time
	for {
		problem := c.fetchOnce(fetch)
		if c.life.Err() != nil {
			return
		}
		if (problem != nil) != (pause > 0) {
			c.report(problem)
		}
		wait := c.interval
		if problem == nil {
			pause = 0
		} else {
			pause = min(max(2*pause, minRetryPause), maxRetryPause)
			wait = min(wait, pause)
		}
		// Only this goroutine changes c.next.
		if c.sleep(wait, c.next.demanded) {
			c.sleep(time.Until(nextDemand), nil)
			nextDemand = time.Now().Add(demandGap)
		}
		if c.life.Err() != nil {
			return
		}
	}
}

func (c *Cache) sleep(d time.Duration, wake <-chan struct{}) (woken bool) {
	select {
	case <-wake:
		return true
	case <-time.After(d):
	case <-c.life.Done():
	}
	return false
}

func (c *Cache) fetchOnce(fetch func(context.Context) ([]Key, error)) (problem error) {
	c.mu.Lock()
	r := c.next
	c.next = newRound()
	c.mu.Unlock()
	defer close(r.done)

	ctx, cancel := context.WithTimeout(c.life, fetchTimeout)
	defer cancel()
	var keys []Key
	if keys, r.err = fetch(ctx); r.err != nil {
		return r.err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// An empty set counts too: the issuer has withdrawn its keys.
	if c.keys = keys; len(keys) == 0 {
		return errNoKeys
	}
	return nil
}
