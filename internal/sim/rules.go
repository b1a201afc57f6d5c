package sim

import (
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// How many of a client's requests, and of a producer's batches, keep their result.
const (
	receiptWindow  = 16
	producerWindow = 5
)

// verdict is the right answer to a write. The zero verdict is: append it.
type verdict struct {
	status wire.Status
	// first is the write that it repeats.
	first *record
	// needless is a success that needs no record.
	needless bool
}

// verdicts returns the right answers to a write. A receipt beyond the window may
// be forgotten, but need not be yet.
func (l log) verdicts(w *write) []verdict {
	if w.kind == tier { // the model knows no segments; checkRemote judges the outcome
		return []verdict{{}, {status: wire.StatusNotFound}}
	}
	return slices.Compact([]verdict{l.judge(w, false), l.judge(w, true)})
}

// judge states the rules of admission, by searching the whole log.
func (l log) judge(w *write, forgetful bool) verdict {
	var v verdict
	if w.identity.HasKey {
		return l.judgeKey(w)
	}
	if w.identity.HasRequest {
		v = l.judgeRequest(w, forgetful)
	}
	switch {
	case w.identity.HasProducer && (v == verdict{} || v.status == wire.StatusRequestTooOld):
		return l.judgeProducer(w)
	case v != verdict{}:
		return v
	case w.kind == claim && w.generation != 0 && w.generation < l.generation(w.consumer):
		return verdict{status: wire.StatusPartitionNotOwned}
	case w.kind == store:
		return l.judgeStore(w)
	}
	return verdict{}
}

func (l log) judgeKey(w *write) verdict {
	for i, r := range l.records {
		if r.identity == w.identity {
			return verdict{first: &l.records[i]}
		}
	}
	return verdict{}
}

func (l log) judgeRequest(w *write, forgetful bool) verdict {
	var latest *record
	var numbers []uint64
	for i, r := range l.records {
		if r.identity.HasRequest && r.identity.Client == w.identity.Client {
			numbers = append(numbers, r.identity.Request)
			if r.identity.Request == w.identity.Request && r.kind == w.kind {
				latest = &l.records[i]
			}
		}
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	switch forgotten := len(numbers) - receiptWindow; {
	case forgetful && forgotten > 0 && w.identity.Request <= numbers[forgotten-1]:
		return verdict{status: wire.StatusRequestTooOld}
	case latest == nil || w.identity.MatchContent && !w.sameContent(latest.write):
		return verdict{}
	}
	return verdict{first: latest}
}

func (l log) judgeProducer(w *write) verdict {
	claimed := w.identity.Producer
	var batches []*record
	for i, r := range l.records {
		if r.identity.HasProducer && r.identity.Producer.ID == claimed.ID {
			batches = append(batches, &l.records[i])
		}
	}
	if len(batches) == 0 && claimed.Sequence == 0 {
		return verdict{}
	}
	if len(batches) == 0 {
		return verdict{status: wire.StatusProducerUnknown}
	}
	last := batches[len(batches)-1]
	next := last.identity.Producer
	next.Sequence += uint32(len(last.payloads))
	switch {
	case claimed.Epoch < next.Epoch:
		return verdict{status: wire.StatusProducerFenced}
	case claimed == next, claimed.Epoch > next.Epoch && claimed.Sequence == 0:
		return verdict{}
	}
	for _, earlier := range batches[max(len(batches)-producerWindow, 0):] {
		if earlier.identity.Producer == claimed && len(earlier.payloads) == len(w.payloads) {
			return verdict{first: earlier}
		}
	}
	return verdict{status: wire.StatusSequenceOutOfOrder}
}

func (l log) judgeStore(w *write) verdict {
	switch stored := l.stored(w.consumer); {
	case w.generation < l.generation(w.consumer):
		return verdict{status: wire.StatusPartitionNotOwned}
	case w.onlyIf != nil && *w.onlyIf != stored:
		return verdict{status: wire.StatusNotAccepted}
	case !w.to.Exists && !stored.Exists:
		return verdict{status: wire.StatusOffsetNotFound}
	case w.to.Exists && w.to.Offset >= l.end():
		return verdict{status: wire.StatusInvalidOffset}
	default:
		return verdict{needless: w.isBehind(stored) && !w.sync && !w.identity.HasRequest}
	}
}
