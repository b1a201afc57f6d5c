package dedup_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// What a slice keeps of each client and of each producer.
const receiptsKept, batchesKept = 16, 5

// history judges by looking through every write that was ever appended. The
// first applied of them are committed.
type history struct {
	writes  []dedup.Write
	applied int
}

func repeatOf(w dedup.Write) dedup.Verdict     { return dedup.Verdict{Repeat: true, Result: w.Result} }
func refusal(status wire.Status) dedup.Verdict { return dedup.Verdict{Refusal: status} }

func (h *history) judge(w dedup.Write) dedup.Verdict {
	if w.HasKey {
		return h.judgeKey(w)
	}
	var verdict dedup.Verdict
	if w.HasRequest {
		verdict = h.judgeRequest(w)
	}
	if w.HasProducer && !verdict.Repeat && verdict.Refusal != wire.StatusInvalidCommand {
		return h.judgeProducer(w)
	}
	return verdict
}

func (h *history) judgeKey(w dedup.Write) dedup.Verdict {
	i := slices.IndexFunc(h.writes, func(e dedup.Write) bool { return e.HasKey && e.Client == w.Client })
	switch {
	case i < 0:
		return dedup.Verdict{}
	case h.writes[i].Digest != w.Digest:
		return refusal(wire.StatusInvalidCommand)
	}
	return repeatOf(h.writes[i])
}

func (h *history) judgeRequest(w dedup.Write) dedup.Verdict {
	var numbers []uint64
	same := -1
	for i, e := range h.writes {
		if e.HasRequest && e.Client == w.Client && e.Session == w.Session {
			if i < h.applied {
				numbers = append(numbers, e.Request)
			}
			if e.Request == w.Request {
				same = i
			}
		}
	}
	slices.Sort(numbers)
	numbers = slices.Compact(numbers)
	switch lost := len(numbers) - receiptsKept; {
	case same < h.applied && lost > 0 && w.Request <= numbers[lost-1]:
		return refusal(wire.StatusRequestTooOld)
	case same < 0:
		return dedup.Verdict{}
	case (h.writes[same].Messages > 0) != (w.Messages > 0):
		return refusal(wire.StatusInvalidCommand)
	}
	return repeatOf(h.writes[same])
}

// latest returns a producer's batches of its latest epoch.
func (h *history) latest(id uint64) (batches []dedup.Write) {
	for _, e := range h.writes {
		if e.HasProducer && e.Producer.ID == id {
			if len(batches) > 0 && batches[0].Producer.Epoch != e.Producer.Epoch {
				batches = nil
			}
			batches = append(batches, e)
		}
	}
	return batches
}

func following(batch dedup.Write) wire.Producer {
	batch.Producer.Sequence = (batch.Producer.Sequence + batch.Messages) & math.MaxInt32
	return batch.Producer
}

func (h *history) judgeProducer(w dedup.Write) dedup.Verdict {
	batches := h.latest(w.Producer.ID)
	if w.Producer.Sequence == 0 && (len(batches) == 0 || w.Producer.Epoch > batches[0].Producer.Epoch) {
		return dedup.Verdict{}
	}
	if len(batches) == 0 {
		return refusal(wire.StatusProducerUnknown)
	}
	for _, e := range batches[max(len(batches)-batchesKept, 0):] {
		if e.Producer == w.Producer && e.Messages == w.Messages {
			return repeatOf(e)
		}
	}
	switch next := following(batches[len(batches)-1]); {
	case w.Producer == next:
		return dedup.Verdict{}
	case w.Producer.Epoch < next.Epoch:
		return refusal(wire.StatusProducerFenced)
	}
	return refusal(wire.StatusSequenceOutOfOrder)
}

func (h *history) draw(t *rapid.T) dedup.Write {
	small := func(name string, most uint64) uint64 { return rapid.Uint64Range(0, most).Draw(t, name) }
	w := dedup.Write{Messages: uint32(1 + small("messages", 2))}
	w.Client[0], w.Session = byte(small("client", 4)/4), small("session", 4)/4
	w.Request = 1 + uint64(len(h.writes)) + small("ahead", 3)
	if small("late", 5) == 5 {
		w.Request = 1 + small("request", w.Request)
	}
	switch kind := rapid.SampledFrom([]string{"send", "offset", "producer", "producer alone", "key", "again"}).Draw(t, "kind"); kind {
	case "send":
		w.HasRequest = true
	case "offset":
		w.HasRequest, w.Messages = true, 0
	case "key":
		w.HasKey, w.Client[1], w.Digest = true, byte(small("key", 3)), small("digest", 1)
	case "again":
		if len(h.writes) > 0 {
			return rapid.SampledFrom(h.writes).Draw(t, "earlier")
		}
	default:
		w.HasRequest, w.HasProducer, w.Producer.ID = kind == "producer", true, small("producer", 1)
		if small("astray", 5) == 5 {
			w.Producer.Epoch, w.Producer.Sequence = uint16(small("epoch", 3)), uint32(small("sequence", 4))
		} else if batches := h.latest(w.Producer.ID); len(batches) > 0 {
			w.Producer = following(batches[len(batches)-1])
		}
	}
	return w
}

func TestASliceJudgesAsTheWholeHistoryWould(t *testing.T) {
	seen := map[wire.Status]bool{}
	rapid.Check(t, func(t *rapid.T) {
		var h history
		// The replica never restarts.
		var slice, replica dedup.Slice
		write := func(t *rapid.T) {
			for range rapid.IntRange(1, 12).Draw(t, "writes") {
				w := h.draw(t)
				got, want := slice.Judge(&w, h.writes[h.applied:]), h.judge(w)
				if got != want {
					t.Fatalf("%+v was judged %+v, want %+v", w, got, want)
				}
				if seen[got.Refusal] = true; got == (dedup.Verdict{}) {
					w.Result = dedup.Result{Index: uint64(len(h.writes) + 1), Offset: uint64(7 * len(h.writes))}
					h.writes = append(h.writes, w)
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write":      write,
			"write more": write,
			"commit": func(t *rapid.T) {
				for upTo := len(h.writes) - rapid.IntRange(0, 3).Draw(t, "left"); h.applied < upTo; h.applied++ {
					slice.Apply(&h.writes[h.applied])
					replica.Apply(&h.writes[h.applied])
				}
			},
			"roll back": func(t *rapid.T) {
				h.writes = h.writes[:max(h.applied, len(h.writes)-rapid.IntRange(1, 4).Draw(t, "dropped"))]
			},
			"restart": func(t *rapid.T) {
				var err error
				if slice, err = dedup.Decode(slice.Encode()); err != nil || !bytes.Equal(slice.Encode(), replica.Encode()) {
					t.Fatalf("the slice differs from its replica after a restart: %v", err)
				}
			},
		})
	})
	for _, status := range []wire.Status{
		wire.StatusInvalidCommand, wire.StatusRequestTooOld, wire.StatusProducerUnknown, wire.StatusProducerFenced, wire.StatusSequenceOutOfOrder,
	} {
		if !seen[status] && !t.Failed() {
			t.Errorf("no write was refused with %q, so the model shows too little", status)
		}
	}
}
