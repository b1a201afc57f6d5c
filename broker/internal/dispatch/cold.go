package dispatch

import (
	"context"
	"errors"

	"github.com/galgo-mq/galgo/broker/internal/tiering"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxColdReads bounds one connection's reads that wait for the object store,
// so that they leave room for its other requests.
const maxColdReads = 128

// errTailMoved ends a wait for the store, as another source now has messages.
var errTailMoved = errors.New("a source at its tail has messages")

func (s *source) isCold() bool { return errors.Is(s.err, core.ErrCold) }

func (r *Request) hasColdSource() bool {
	for i := range r.sources {
		if r.sources[i].isCold() {
			return true
		}
	}
	return false
}

// cachedFor returns the archive for a try that must not wait. A single source
// gets none, since it will wait for all that it asks for.
func (r *Request) cachedFor(s *source) core.Archive {
	if len(r.sources) == 1 || len(s.plan.View.Remote()) == 0 {
		return nil
	}
	return r.client.Tiers.Cached()
}

// putOffCold clears the errors of the cold sources. It returns how many sources
// have more to give, and says whether any has messages.
func (r *Request) putOffCold() (ready int, loaded bool) {
	for i := range r.sources {
		s := &r.sources[i]
		if s.isCold() {
			s.err = nil
		}
		if s.ready() {
			ready++
		}
		loaded = loaded || s.batches.Count > 0
	}
	return ready, loaded
}

// loadCold follows a load that found some sources cold. If others had messages,
// the cold ones are left for the next request. Otherwise it waits for the store.
// It says whether to answer, or to start over as a source at its tail has moved.
func (r *Request) loadCold(read *reading) (answer bool, err error) {
	ready, loaded := r.putOffCold()
	if loaded {
		return true, nil
	}
	r.giveUpPlace()
	defer r.client.coldReads.Add(-1)
	if r.client.coldReads.Add(1) > maxColdReads {
		return false, wire.StatusNotAccepted
	}
	ctx, end := r.coldWait()
	defer end()
	if r.takePlace(ctx.Done(), r.client.cold); r.place != nil {
		r.load(read, ready, r.client.Tiers.Reader(ctx, r.yield))
	}
	switch _, loaded := r.putOffCold(); {
	case loaded || ctx.Err() == nil:
		return true, nil
	case errors.Is(context.Cause(ctx), errTailMoved):
		return false, nil
	}
	return false, wire.StatusNotAccepted
}

// coldWait returns a context that ends when the request should wait for the store no longer.
func (r *Request) coldWait() (ctx context.Context, end func()) {
	wanted, endWanted := r.untilCancelled()
	limited, cancel := context.WithTimeout(wanted, tiering.ColdTimeout)
	ctx, interrupt := context.WithCancelCause(limited)
	var watches []*core.Watch
	for i := range r.sources {
		if s := &r.sources[i]; s.err == nil && !s.ready() {
			w := &core.Watch{Beyond: s.plan.End, Call: core.Call{Key: s.plan.Key, Done: func() { interrupt(errTailMoved) }}}
			watches = append(watches, w)
			r.caller.Kernel.Submit(w)
		}
	}
	return ctx, func() {
		interrupt(nil)
		cancel()
		endWanted()
		for _, w := range watches {
			r.unwatch(w)
		}
	}
}

// wasTrimmed says whether a source's partition has given up messages since its
// plan, in which case their objects may rightly be gone.
func (r *Request) wasTrimmed(s *source) bool {
	if len(s.plan.View.Remote()) == 0 {
		return false
	}
	now, err := r.caller.Glance(s.plan.Key)
	return err != nil || now.Start > s.plan.Start
}

// offsetAt finds the first message that is not older than a time, in the store if need be.
func (r *Request) offsetAt(plan *core.Plan, notBefore uint64) (uint64, error) {
	ctx, cancel := context.WithTimeout(r.life, tiering.ColdTimeout)
	defer cancel()
	offset, err := plan.View.OffsetAtIn(r.client.Tiers.Reader(ctx, r.yield), plan.Start, notBefore)
	return offset, r.explain(&source{plan: *plan}, err)
}
