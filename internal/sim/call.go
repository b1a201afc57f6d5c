package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// parkTime is how long a request must have been parked to be refused for that.
const parkTime = 5 * time.Second

// ending is what became of a request.
type ending int

const (
	// judged has an answer that the partition's log must explain.
	judged ending = iota
	// turnedAway was refused for a good reason, and had no effect.
	turnedAway
	// lost may have been appended or not.
	lost
)

// call is a request that awaits its answer.
type call struct {
	name   string
	settle func(ending)
}

// submit gives the kernel a request, and calls settle once: with the answer, or
// when the process dies. It makes the checks that apply to every answer.
func (s *simulation) submit(name string, request core.Request, answer *core.Call, settle func(ending)) {
	p, c := s.process, &call{name, settle}
	s.observeCatalog()
	stale, submitted := s.catalog.obsolete(answer.Key), p.clock.Now()
	s.logf("%s: %s", keyName(answer.Key), name)
	p.unanswered = append(p.unanswered, c)
	answer.Done = func() {
		if p.dead() {
			return
		}
		i := slices.Index(p.unanswered, c)
		if i < 0 {
			s.failf("%s was answered twice", name)
		}
		p.unanswered = slices.Delete(p.unanswered, i, i+1)
		s.observeCatalog()
		s.logf("%s: %s is answered %d", keyName(answer.Key), name, answer.Status)
		s.tally[fmt.Sprintf("status %d", answer.Status)]++
		if answer.Status == wire.StatusOK && (stale || s.catalog.fenced[answer.Key]) {
			s.failf("%s was acknowledged by %s, which had been purged or deleted", name, keyName(answer.Key))
		}
		p.served[answer.Key] = p.served[answer.Key] || answer.Status == wire.StatusOK
		settle(s.classify(name, answer, stale, p.clock.Now().Sub(submitted)))
		s.interleave()
	}
	p.node.Kernel.Submit(request)
}

// classify fails the run unless a refusal has a reason. The model looks for one
// in the log if there is no other.
func (s *simulation) classify(name string, answer *core.Call, stale bool, waited time.Duration) ending {
	p, obsolete := s.process, s.catalog.obsolete(answer.Key)
	switch answer.Status {
	case wire.StatusOutcomeUnknown:
		if !p.faulted {
			s.failf("%s has an unknown outcome, though the disk did not fail", name)
		}
		return lost
	case wire.StatusNotAccepted, wire.StatusWrongIncarnation:
		if stale {
			return turnedAway
		}
		if obsolete {
			return lost // while it was pending, it bore on the answers to others
		}
	}
	if answer.Status == wire.StatusNotAccepted && (p.faulted || p.stopping || s.profile.scarce || s.profile.fillDisk > 0 || waited >= parkTime) {
		return turnedAway
	}
	return judged
}

// write submits a write, and calls replied unless the reply is lost.
func (s *simulation) write(w *write, replied func(wire.Status)) {
	if w.kind == trim { // the model does not follow a trim that passes the applied end
		w.below = min(w.below, s.process.seenEnd[w.key])
	}
	m, name := s.model(w.key), w.String()
	e := m.begin(name)
	request, answer := w.request()
	s.submit(name, request, &answer.Call, func(how ending) {
		s.moment++
		moment := s.moment
		switch how {
		case lost:
			placedAt := answer.Result.Index
			s.end(m, e, func(l log) []log { return l.afterDoubt(w, placedAt, moment) })
			return
		case turnedAway:
			s.end(m, e, unchanged)
		case judged:
			e.name += fmt.Sprintf(": status %d, %+v, repeat %t", answer.Status, answer.Result, answer.Repeat)
			s.end(m, e, func(l log) []log { return l.afterAnswer(w, answer, moment) })
		}
		if answer.Repeat {
			s.tally["repeats"]++
		}
		if happens(s.chance.replies, s.profile.dropReply) {
			s.tally["dropped replies"]++
		} else {
			replied(answer.Status)
		}
	})
}

// plan submits a plan, and calls planned if it succeeds.
func (s *simulation) plan(key core.Key, consumer core.Consumer, planned func(*core.Plan)) {
	m, name := s.model(key), fmt.Sprintf("a plan for %v", consumer)
	e := m.begin(name)
	plan := &core.Plan{Call: core.Call{Key: key}, Consumer: consumer}
	s.submit(name, plan, &plan.Call, func(how ending) {
		if how != judged {
			s.end(m, e, unchanged)
			return
		}
		if plan.Status != wire.StatusOK {
			s.failf("%s was refused for no reason: %w", name, plan.Status)
		}
		s.moment++
		moment := s.moment
		e.name += fmt.Sprintf(": offsets %d to %d, stored %v, generation %d", plan.Start, plan.End, plan.Stored, plan.Generation)
		s.end(m, e, func(l log) []log { return l.afterPlan(plan, moment) })
		s.process.seenEnd[key] = plan.End
		s.checkRemote(plan)
		planned(plan)
	})
}
