package catalog

import (
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxReceipts is how many of a session's writes keep their outcome.
const maxReceipts = 8

// Requester identifies a client's write, so that a repeat of it is known.
type Requester struct {
	Session uint64 `json:"session"`
	Request uint64 `json:"request"`
	// Digest differs between writes that are not the same.
	Digest uint64 `json:"digest"`
}

// receipts are a session's latest writes. A number above Forgotten that is not
// among them was never applied.
type receipts struct {
	Forgotten uint64    `json:"forgotten,omitempty"`
	Kept      []receipt `json:"kept,omitempty"`
}

type receipt struct {
	Request uint64 `json:"request"`
	Digest  uint64 `json:"digest"`
	Outcome
}

// recall returns the answer to a write that must not be applied.
func (s *Session) recall(by *Requester) (answer Outcome, settled bool) {
	i := slices.IndexFunc(s.receipts.Kept, func(r receipt) bool { return r.Request == by.Request })
	switch {
	case i >= 0 && s.receipts.Kept[i].Digest == by.Digest:
		answer = s.receipts.Kept[i].Outcome
		answer.Recorded, answer.Repeat = true, true
		return answer, true
	case i >= 0:
		return Outcome{Status: wire.StatusInvalidCommand}, true
	}
	return Outcome{Status: wire.StatusRequestTooOld}, by.Request <= s.receipts.Forgotten
}

func (s *Session) remember(by *Requester, outcome Outcome) {
	r := &s.receipts
	if len(r.Kept) == maxReceipts {
		r.Forgotten = max(r.Forgotten, r.Kept[0].Request)
		r.Kept = slices.Delete(r.Kept, 0, 1)
	}
	r.Kept = append(r.Kept, receipt{by.Request, by.Digest, outcome})
}
