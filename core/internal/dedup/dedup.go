// Package dedup recognises repeated writes to one partition.
//
// A Slice is part of the partition's applied state, and is owned by its shard.
// It changes only by applying committed records, and reads no clock, so every
// replica keeps and evicts the same entries. Writes that are appended but not
// yet committed are not in it: the caller shows them to Judge, and rolls them
// back by forgetting them.
package dedup

import "github.com/galgo-mq/galgo/sdk/wire"

// MaxEntries bounds each of a slice's three tables. The idlest entry goes first.
const MaxEntries = 4096

// Identity is who made a write. It is stored in the same record as the data,
// so the two cannot disagree after a crash. The zero Identity is never a repeat.
type Identity struct {
	// HasRequest says that Client, Session and Request identify the write.
	// HasKey says instead that Client is a hash of a user's idempotency key.
	HasRequest, HasKey bool
	// MatchContent says that a repeat must have the same Digest too, for
	// clients that reuse request numbers.
	MatchContent bool
	HasProducer  bool

	Client           wire.ClientID
	Session, Request uint64
	Digest           uint64
	Producer         wire.Producer
}

// Result is what a write was first answered.
type Result struct {
	// Index is its record's place in the log.
	Index uint64
	// Offset is the offset of its first message.
	Offset uint64
}

// Write is a write as dedup sees it.
type Write struct {
	Identity
	// Messages is 0 for a write of a stored offset.
	Messages uint32
	Result   Result
}

func (w *Write) isBatch() bool { return w.Messages > 0 }

// Verdict is what to do with a write. The zero Verdict means: append it.
type Verdict struct {
	// Repeat says that the write was appended before, with Result. Its record
	// may still be in flight.
	Repeat bool
	Result Result
	// Refusal is the status to answer, if the write may not be appended.
	Refusal wire.Status
}

func repeatOf(first Result) Verdict { return Verdict{Repeat: true, Result: first} }

// Slice is one partition's memory of its writers. The zero Slice is empty.
type Slice struct {
	clients   table[clientKey, receipts]
	producers table[uint64, producer]
	keys      table[wire.ClientID, keyed]
}

// Judge decides about a write. inFlight holds the writes that are appended
// and not yet applied, in log order.
func (s *Slice) Judge(w *Write, inFlight []Write) Verdict {
	if w.HasKey {
		return s.judgeKey(w, inFlight)
	}
	var verdict Verdict
	if w.HasRequest {
		verdict = s.judgeRequest(w, inFlight)
	}
	// A producer's sequence can settle what a lost receipt cannot.
	if w.HasProducer && (verdict == Verdict{} || verdict.Refusal == wire.StatusRequestTooOld) {
		return s.judgeProducer(w, inFlight)
	}
	return verdict
}

// Apply remembers a committed write, and returns how many entries it evicted.
func (s *Slice) Apply(w *Write) (evicted int) {
	if w.HasKey {
		*s.keys.use(w.Client, &evicted) = keyed{w.Digest, w.Result}
	}
	if w.HasRequest {
		s.clients.use(clientKey{w.Client, w.Session}, &evicted).add(w)
	}
	if w.HasProducer {
		s.producers.use(w.Producer.ID, &evicted).add(w)
	}
	return evicted
}

// Len returns the number of entries in all three tables.
func (s *Slice) Len() int { return len(s.clients.byKey) + len(s.producers.byKey) + len(s.keys.byKey) }
