package dedup

import (
	"math"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxBatches is how many of a producer's batches keep their result. The
// protocol sets it, and producers keep no more than this in flight.
const maxBatches = 5

// producer is an idempotent producer's epoch and its latest batches, oldest first.
type producer struct {
	epoch   uint16
	count   int
	batches [maxBatches]batch
}

type batch struct {
	sequence, messages uint32
	result             Result
}

func (p *producer) add(w *Write) {
	if p.epoch != w.Producer.Epoch {
		*p = producer{epoch: w.Producer.Epoch}
	}
	if p.count == maxBatches {
		p.count = copy(p.batches[:], p.batches[1:])
	}
	p.batches[p.count] = batch{w.Producer.Sequence, w.Messages, w.Result}
	p.count++
}

// producerAfter returns a producer as it will be once inFlight is applied.
func (s *Slice) producerAfter(id uint64, inFlight []Write) producer {
	var newest [maxBatches]*Write
	n := 0
	for i := len(inFlight) - 1; i >= 0 && n < maxBatches; i-- {
		if w := &inFlight[i]; w.HasProducer && w.Producer.ID == id {
			newest[n] = w
			n++
		}
	}
	var p producer
	if applied := s.producers.peek(id); applied != nil {
		p = *applied
	}
	for ; n > 0; n-- {
		p.add(newest[n-1])
	}
	return p
}

func (s *Slice) judgeProducer(w *Write, inFlight []Write) Verdict {
	p, claim := s.producerAfter(w.Producer.ID, inFlight), w.Producer
	switch {
	case (p.count == 0 || claim.Epoch > p.epoch) && claim.Sequence == 0:
		return Verdict{}
	case p.count == 0:
		return Verdict{Refusal: wire.StatusProducerUnknown}
	case claim.Epoch < p.epoch:
		return Verdict{Refusal: wire.StatusProducerFenced}
	case claim.Epoch > p.epoch:
		return Verdict{Refusal: wire.StatusSequenceOutOfOrder}
	}
	for _, earlier := range p.batches[:p.count] {
		if earlier.sequence == claim.Sequence && earlier.messages == w.Messages {
			return repeatOf(earlier.result)
		}
	}
	if last := p.batches[p.count-1]; claim.Sequence != (last.sequence+last.messages)&math.MaxInt32 {
		return Verdict{Refusal: wire.StatusSequenceOutOfOrder}
	}
	return Verdict{}
}
