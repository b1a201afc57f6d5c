package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// read is the part of a poll that runs outside the shard, perhaps much later.
type read struct {
	plan   *core.Plan
	offset uint64
	count  uint32
	// late says that the partition may have changed since the plan.
	late bool
}

// read runs a read, and returns how many messages it gave.
func (s *simulation) read(r *read) int {
	p, key := s.process, r.plan.Key
	from, spoiled := max(r.offset, r.plan.Start), s.tiers.spoiled
	messages, err := rig.Read(r.plan, core.Query{Offset: from, Count: r.count, MaxBytes: math.MaxInt32, Archive: &s.tiers.objects})
	if p.dead() {
		return 0
	}
	name := fmt.Sprintf("a read of %d from offset %d, which gave %d and error %v", r.count, from, len(messages), err)
	s.logf("%s: %s", keyName(key), name)

	want := min(uint64(r.count), max(r.plan.End, from)-from)
	_, damaged := errors.AsType[*core.Damage](err)
	badStore := s.tiers.spoiled != spoiled
	overtaken := r.late && (err == nil || errors.Is(err, core.ErrGone) || errors.Is(err, rig.ErrNoObject))
	switch excused := p.faulted || s.profile.scarce || badStore || overtaken; {
	case damaged && !badStore, errors.Is(err, wire.StatusBadBatchChecksum), errors.Is(err, wire.StatusBadMessageChecksum):
		s.failf("%s: %s", keyName(key), name)
	case uint64(len(messages)) > want, err == nil && len(messages) == 0 && want > 0, !excused && (err != nil || uint64(len(messages)) < want):
		s.failf("%s: %s, should have given %d", keyName(key), name, want)
	}
	for i, message := range messages {
		if message.Offset != from+uint64(i) || i > 0 && message.Time < messages[i-1].Time {
			s.failf("%s: %s, has offset %d or its time out of order", keyName(key), name, message.Offset)
		}
	}
	if len(messages) > 0 {
		s.tally["messages read"] += len(messages)
		s.tell(key, name, func(l log) []log { return l.afterRead(from, rig.Payloads(messages)) })
	}
	return len(messages)
}

func (s *simulation) watch(key core.Key, beyond uint64) {
	p, w := s.process, &core.Watch{Call: core.Call{Key: key}, Beyond: beyond}
	s.logf("%s: watch beyond %d", keyName(key), beyond)
	p.watches = append(p.watches, w)
	w.Done = func() {
		i := slices.Index(p.watches, w)
		if i < 0 {
			s.failf("a watch of %s ended twice", keyName(key))
		}
		p.watches = slices.Delete(p.watches, i, i+1)
	}
	p.node.Kernel.Submit(w)
}

func (s *simulation) unwatch(w *core.Watch) {
	unwatch := &core.Unwatch{Call: core.Call{Key: w.Key, Done: func() {}}, Watch: w}
	s.process.node.Kernel.Submit(unwatch)
}

// checkWatches finds a watch that should have ended, in a kernel with no work left.
func (s *simulation) checkWatches() {
	for _, w := range s.process.watches {
		passed := !slices.ContainsFunc(s.model(w.Key).logs, func(l log) bool { return l.end() <= w.Beyond })
		if passed || s.process.stopping || s.catalog.obsolete(w.Key) {
			s.failf("a watch of %s beyond offset %d was never woken", keyName(w.Key), w.Beyond)
		}
	}
}
