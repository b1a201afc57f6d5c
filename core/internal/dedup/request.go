package dedup

import (
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxReceipts is how many of a client's writes keep their result.
const maxReceipts = 16

type clientKey struct {
	client  wire.ClientID
	session uint64
}

// receipts are a client's writes with the highest request numbers, in rising
// order. So a number above forgotten that is not among them was never applied,
// however late it comes.
type receipts struct {
	forgotten uint64
	kept      []receipt
}

type receipt struct {
	request uint64
	digest  uint64
	isBatch bool
	result  Result
}

func receiptOf(w *Write) receipt { return receipt{w.Request, w.Digest, w.isBatch(), w.Result} }

// settle judges w by an earlier write of its client, if that one bears on it.
func (r receipt) settle(w *Write) (verdict Verdict, settled bool) {
	switch sameKind := r.isBatch == w.isBatch(); {
	case r.request != w.Request, w.MatchContent && !sameKind:
		return Verdict{}, false
	case !sameKind:
		return Verdict{Refusal: wire.StatusInvalidCommand}, true
	case w.MatchContent && r.digest != w.Digest:
		return Verdict{}, true
	}
	return repeatOf(r.result), true
}

func (s *Slice) judgeRequest(w *Write, inFlight []Write) Verdict {
	for i := len(inFlight) - 1; i >= 0; i-- {
		earlier := &inFlight[i]
		if earlier.Request == w.Request && earlier.HasRequest && earlier.Session == w.Session && earlier.Client == w.Client {
			if verdict, settled := receiptOf(earlier).settle(w); settled {
				return verdict
			}
		}
	}
	known := s.clients.peek(clientKey{w.Client, w.Session})
	if known == nil || known.areAllBelow(w.Request) {
		return Verdict{}
	}
	for _, earlier := range known.kept {
		if verdict, settled := earlier.settle(w); settled {
			return verdict
		}
	}
	if len(known.kept) == maxReceipts && w.Request <= known.forgotten {
		return Verdict{Refusal: wire.StatusRequestTooOld}
	}
	return Verdict{}
}

func (r *receipts) areAllBelow(request uint64) bool {
	return len(r.kept) > 0 && r.kept[len(r.kept)-1].request < request && r.forgotten < request
}

func (r *receipts) add(w *Write) {
	added := receiptOf(w)
	at := len(r.kept)
	for ; at > 0 && r.kept[at-1].request >= added.request; at-- {
		// A client that reuses a number has moved on from its last use.
		if earlier := &r.kept[at-1]; earlier.request == added.request && earlier.isBatch == added.isBatch {
			*earlier = added
			return
		}
	}
	if len(r.kept) < maxReceipts {
		r.kept = slices.Insert(r.kept, at, added)
		return
	}
	if at == 0 {
		r.forgotten = max(r.forgotten, added.request)
		return
	}
	r.forgotten = max(r.forgotten, r.kept[0].request)
	copy(r.kept, r.kept[1:at])
	r.kept[at-1] = added
}
