package dedup

import "github.com/galgo-mq/galgo/sdk/wire"

// keyed is the first write under an idempotency key.
type keyed struct {
	digest uint64
	result Result
}

func (s *Slice) judgeKey(w *Write, inFlight []Write) Verdict {
	first := s.keys.peek(w.Client)
	for i := len(inFlight) - 1; i >= 0; i-- {
		earlier := &inFlight[i]
		if earlier.HasKey && earlier.Client == w.Client {
			first = &keyed{earlier.Digest, earlier.Result}
			break
		}
	}
	switch {
	case first == nil:
		return Verdict{}
	case first.digest != w.Digest:
		return Verdict{Refusal: wire.StatusInvalidCommand}
	}
	return repeatOf(first.result)
}
