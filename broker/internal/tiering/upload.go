package tiering

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// uploadPatience is long, since a store may take in a large part and only then send it.
	uploadPatience = 2 * time.Minute
	// uploadStep is the most that is read between two looks at the rate.
	uploadStep = 256 << 10
	maxBackOff = 30 * time.Second
)

// upload is one try at one segment.
type upload struct {
	segment
	// err is set before done is closed.
	err  error
	done chan struct{}
}

// startUpload may run beside the upload of the segment before, but commits after it.
func (t *Tiers) startUpload(ctx context.Context, next segment) {
	p, u := t.led[next.plan.Key], &upload{segment: next, done: make(chan struct{})}
	var turn <-chan struct{}
	if p.last != nil {
		turn = p.last.done
	}
	p.last = u
	p.uploading++
	t.uploading++
	t.working.Go(func() {
		name := t.names.mint(next.plan.Key, &next.Span)
		source, err := t.put(ctx, next, name)
		if turn != nil {
			<-turn
		}
		if u.err = err; err == nil {
			u.err = t.commit(ctx, next.plan.Key, source, name)
		}
		if damage, is := errors.AsType[*core.Damage](err); is {
			mend := &core.Mend{Call: core.Call{Key: next.plan.Key}, Damage: damage}
			_ = t.store.NewCaller().Do(mend, &mend.Call) // a later try shows whether another replica could help
		}
		close(u.done)
		t.finished <- u
	})
}

func (t *Tiers) put(ctx context.Context, s segment, name string) (*core.Upload, error) {
	source, err := s.plan.View.Upload(s.FirstIndex, name)
	if err != nil {
		return nil, err
	}
	paced := &body{source: source, limiter: t.limiter, watchdog: newWatchdog(ctx, uploadPatience)}
	err = paced.watchdog.end(t.config.Objects.Put(paced.watchdog.ctx, name, paced, source.Size()))
	// The store's own words may not have the reason that the body gave it.
	if unread := paced.close(); unread != nil {
		return nil, unread
	}
	if err == nil && source.Err() != nil {
		err = errors.New("the store reported success before it had read the whole object")
	}
	return source, err
}

func (t *Tiers) commit(ctx context.Context, key core.Key, source *core.Upload, name string) error {
	tier := &core.Tier{Upload: source}
	tier.Key = key
	if err := t.store.NewCaller().Do(tier, &tier.Call); err != nil {
		if tier.Status == wire.StatusNotPrimary {
			// No record names it, and the new leader may have looked before it was there.
			_ = t.collector.delete(ctx, []object{{name: name}}) // or else the next full listing does
		}
		return err
	}
	t.meters.uploads.Inc()
	t.meters.uploadedBytes.Add(float64(source.Size()))
	return nil
}

// conclude takes note of an upload that has ended.
func (t *Tiers) conclude(u *upload) {
	p := t.led[u.plan.Key]
	t.uploading--
	p.broken = p.broken || u.err != nil
	if p.uploading--; p.uploading == 0 {
		p.last, p.broken = nil, false
	}
	if u.err == nil {
		p.failure, p.backOff, p.stored = nil, 0, true
		return
	}
	p.unsure, t.paused = true, time.Now().Add(busyInterval)
	if overtaken(u.err) {
		return
	}
	t.meters.uploadFailures.Inc()
	p.failure, p.backOff = u.err, min(max(2*p.backOff, idleInterval), maxBackOff)
	p.retryAt = time.Now().Add(p.backOff)
}

// overtaken says whether an upload ended only because its partition moved on.
func overtaken(err error) bool {
	_, refused := errors.AsType[wire.Status](err)
	return refused || errors.Is(err, core.ErrGone)
}

// body is an upload at the allowed rate. An HTTP client may still read it after
// its request has failed, hence the lock.
type body struct {
	limiter  *rate.Limiter
	watchdog *watchdog

	mu     sync.Mutex
	source *core.Upload
}

func (b *body) Read(p []byte) (int, error) {
	limited := b.limiter.Limit() != rate.Inf
	if limited {
		p = p[:min(len(p), b.limiter.Burst())]
	}
	b.mu.Lock()
	n, err := b.source.Read(p)
	b.mu.Unlock()
	if n > 0 && limited {
		b.watchdog.timer.Stop() // this wait is not the store's fault
		err = b.limiter.WaitN(b.watchdog.ctx, n)
	}
	b.watchdog.feed()
	return n, err
}

// close returns what kept the segment from being read, if anything did.
func (b *body) close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.source.Close()
	return b.source.Err()
}
