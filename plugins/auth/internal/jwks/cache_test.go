package jwks

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const interval = time.Hour

// rig is a cache on the fake clock, with an issuer that a test scripts.
type rig struct {
	*Cache
	t *testing.T

	mu      sync.Mutex
	fetch   func(context.Context) ([]Key, error)
	fetches int
	reports []error
}

func withCache(t *testing.T, first func(context.Context) ([]Key, error), test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, fetch: first}
		r.Cache = NewCache(interval, func(problem error) { r.locked(func() { r.reports = append(r.reports, problem) }) })
		r.Start(func(ctx context.Context) ([]Key, error) {
			var fetch func(context.Context) ([]Key, error)
			r.locked(func() { r.fetches, fetch = r.fetches+1, r.fetch })
			return fetch(ctx)
		})
		defer r.Stop()
		synctest.Wait()
		test(r)
	})
}

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *rig) answer(fetch func(context.Context) ([]Key, error)) {
	r.locked(func() { r.fetch = fetch })
}

func serving(id string) func(context.Context) ([]Key, error) {
	return func(context.Context) ([]Key, error) { return []Key{{ID: id}}, nil }
}

var errDown = errors.New("down")

func failing(context.Context) ([]Key, error) { return nil, errDown }

func hanging(ctx context.Context) ([]Key, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// after steps the clock, and checks all that the cache has done.
func (r *rig) after(d time.Duration, id string, fetches int, reports ...error) {
	r.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	var held string
	for _, key := range r.Keys() {
		held += key.ID
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if held != id || r.fetches != fetches || !slices.Equal(r.reports, reports) {
		r.t.Errorf("has %q after %d fetches, and reported %v; want %q, %d and %v", held, r.fetches, r.reports, id, fetches, reports)
	}
}

func TestAWithdrawnKeyGoesWithinTheInterval(t *testing.T) {
	withCache(t, serving("a"), func(r *rig) {
		r.answer(serving("b"))
		r.after(interval-time.Second, "a", 1)
		r.after(time.Second, "b", 2)
		r.answer(func(context.Context) ([]Key, error) { return nil, nil })
		r.after(interval, "", 3, errNoKeys)
	})
}

func TestAFloodOfUnknownKeysSharesFewFetches(t *testing.T) {
	withCache(t, serving("a"), func(r *rig) {
		var callers sync.WaitGroup
		for range 1000 {
			callers.Go(func() {
				if err := r.Refresh(r.t.Context()); err != nil {
					r.t.Error(err)
				}
			})
			time.Sleep(demandGap / 100)
		}
		callers.Wait()
		r.after(0, "a", 1+1+10)
	})
}

func TestRefreshIsNotAnsweredByAnEarlierFetch(t *testing.T) {
	slow := func(ctx context.Context) ([]Key, error) {
		time.Sleep(time.Second)
		return serving("old")(ctx)
	}
	withCache(t, slow, func(r *rig) {
		r.answer(serving("new"))
		if err := r.Refresh(r.t.Context()); err != nil {
			r.t.Error(err)
		}
		r.after(0, "new", 2)
	})
}

func TestAnOutageKeepsTheKeysAndIsRetriedEverMoreSlowly(t *testing.T) {
	withCache(t, serving("a"), func(r *rig) {
		r.answer(failing)
		r.after(interval, "a", 2, errDown)
		r.after((1+2+4+8+16+32+60+60)*time.Second, "a", 10, errDown)
		r.answer(serving("b"))
		r.after(maxRetryPause, "b", 11, errDown, nil)
		r.after(interval-time.Second, "b", 11, errDown, nil)
	})
}

func TestAHangingIssuerHoldsNobody(t *testing.T) {
	withCache(t, hanging, func(r *rig) {
		r.after(fetchTimeout, "", 1, context.DeadlineExceeded)
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
		defer cancel()
		began, err := time.Now(), r.Refresh(ctx)
		r.Stop()
		if stopped := r.Refresh(r.t.Context()); err == nil || !errors.Is(stopped, errStopped) || time.Since(began) != time.Second {
			r.t.Errorf("got %v and %v, after %v", err, stopped, time.Since(began))
		}
	})
}
