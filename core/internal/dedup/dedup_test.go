package dedup_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func clientID(n uint64) (id wire.ClientID) {
	binary.LittleEndian.PutUint64(id[:], n)
	return id
}

func request(client, number uint64) dedup.Write {
	return dedup.Write{Identity: dedup.Identity{HasRequest: true, Client: clientID(client), Session: 1, Request: number}, Messages: 1}
}

func produced(producer uint64, sequence uint32) dedup.Write {
	return dedup.Write{Identity: dedup.Identity{HasProducer: true, Producer: wire.Producer{ID: producer, Sequence: sequence}}, Messages: 1}
}

func keyed(key uint64) dedup.Write {
	return dedup.Write{Identity: dedup.Identity{HasKey: true, Client: clientID(key)}, Messages: 1}
}

// partition commits each write that its slice lets in.
type partition struct {
	dedup.Slice
	index   uint64
	evicted int
}

// admit returns the write with its result, and fails unless it is new.
func (p *partition) admit(t *testing.T, w dedup.Write) dedup.Write {
	if verdict := p.Judge(&w, nil); verdict != (dedup.Verdict{}) {
		t.Helper()
		t.Fatalf("%+v was judged %+v", w, verdict)
	}
	p.index++
	w.Result = dedup.Result{Index: p.index, Offset: 10 * p.index}
	p.evicted += p.Apply(&w)
	return w
}

func (p *partition) expect(t *testing.T, w dedup.Write, want dedup.Verdict) {
	if got := p.Judge(&w, nil); got != want {
		t.Helper()
		t.Fatalf("%+v was judged %+v, want %+v", w, got, want)
	}
}

func TestAClientThatReusesOneNumberIsJudgedByContent(t *testing.T) {
	for _, number := range []uint64{0, 7} {
		write := func(messages uint32, digest uint64) dedup.Write {
			w := request(1, number)
			w.MatchContent, w.Messages, w.Digest = true, messages, digest
			return w
		}
		var p partition
		for digest := range uint64(3 * receiptsKept) {
			send, offset := p.admit(t, write(1, digest)), p.admit(t, write(0, digest))
			p.expect(t, send, repeatOf(send))
			p.expect(t, offset, repeatOf(offset))
		}
		p.admit(t, write(0, 0)) // a consumer may go back to an offset that it stored before
	}
}

func TestASequenceWrapsAtThirtyOneBits(t *testing.T) {
	var p partition
	first := produced(1, 0)
	first.Messages = math.MaxInt32
	p.admit(t, first)
	across := produced(1, math.MaxInt32)
	across.Messages = 3
	across = p.admit(t, across)
	p.admit(t, produced(1, 2))
	p.expect(t, across, repeatOf(across))
}

func TestTheIdlestIsEvictedAndARestartedReplicaEvictsAlike(t *testing.T) {
	var steady, restarted partition
	rng := rand.New(rand.NewPCG(1, 0))
	lastUse := map[uint64]uint64{}
	for n := uint64(1); n <= 3*dedup.MaxEntries; n++ {
		client := rng.Uint64N(2 * dedup.MaxEntries)
		lastUse[client] = n
		for _, w := range []dedup.Write{request(client, n), produced(n, 0), keyed(n)} {
			steady.admit(t, w)
			restarted.admit(t, w)
		}
		// Judging is no use: only one replica sees a repeat.
		probe := request(rng.Uint64N(dedup.MaxEntries), 1)
		steady.Judge(&probe, nil)
		if n%2500 == 0 {
			var err error
			if restarted.Slice, err = dedup.Decode(restarted.Encode()); err != nil {
				t.Fatal(err)
			}
		}
	}
	if !bytes.Equal(steady.Encode(), restarted.Encode()) || steady.evicted != restarted.evicted || steady.Len() != 3*dedup.MaxEntries {
		t.Fatalf("the replicas differ, or are not full: %d and %d entries", steady.Len(), restarted.Len())
	}
	uses := slices.Sorted(maps.Values(lastUse))
	oldestKept := uses[len(uses)-dedup.MaxEntries]
	for client, n := range lastUse {
		if w := request(client, n); steady.Judge(&w, nil).Repeat != (n >= oldestKept) {
			t.Fatalf("a client last seen at %d is wrongly kept or evicted; the oldest kept should be %d", n, oldestKept)
		}
	}
	steady.expect(t, produced(1, 1), refusal(wire.StatusProducerUnknown))
}

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAMillionOneShotProducersTakeNoMoreMemoryAndDisplaceNoBusyOne(t *testing.T) {
	const oneShots, busy, every = 1_000_000, 10, 4000
	send := func(id uint64, sequence uint32) dedup.Write {
		w := request(id, uint64(sequence)+1)
		w.HasProducer, w.Producer = true, wire.Producer{ID: id, Sequence: sequence}
		return w
	}
	var p partition
	var latest [busy]dedup.Write
	var early int64
	for n := range uint64(oneShots) {
		if n%every == 0 {
			for id, last := range latest {
				if n > 0 {
					p.expect(t, last, repeatOf(last))
					last.HasRequest = false // as from another session
					p.expect(t, last, repeatOf(last))
				}
				latest[id] = p.admit(t, send(uint64(id), uint32(n/every)))
			}
		}
		if p.admit(t, send(busy+n, 0)); n == oneShots/20 {
			early = liveHeap()
		}
	}
	if grown := liveHeap() - early; grown > 512<<10 || p.Len() != 2*dedup.MaxEntries || p.evicted != 2*(oneShots+busy-dedup.MaxEntries) {
		t.Errorf("the heap grew by %d bytes, with %d entries and %d evicted", grown, p.Len(), p.evicted)
	}
}

func TestAShortOrOverstatedSectionIsTruncatedBeforeAnyAllocation(t *testing.T) {
	var p partition
	for _, w := range []dedup.Write{request(1, 1), produced(1, 0), keyed(1)} {
		p.admit(t, w)
	}
	encoded := p.Encode()
	expectTruncated := func(what string, n int, section []byte) {
		t.Helper()
		var err error
		allocations := testing.AllocsPerRun(5, func() { _, err = dedup.Decode(section) })
		if !errors.Is(err, fields.ErrTruncated) || allocations != 0 {
			t.Errorf("%s %d: %v, after %v allocations", what, n, err, allocations)
		}
	}
	for n := range encoded {
		expectTruncated("cut to", n, encoded[:n])
	}
	const clients, receipts, producers, batches, keys = 0, 36, 73, 87, 115
	for _, at := range []int{clients, receipts, producers, batches, keys} {
		if got := binary.LittleEndian.Uint32(encoded[at:]); got != 1 {
			t.Fatalf("byte %d holds %d, not a count of 1", at, got)
		}
		for _, claim := range []uint32{10, 1 << 20, math.MaxUint32} {
			section := bytes.Clone(encoded)
			binary.LittleEndian.PutUint32(section[at:], claim)
			expectTruncated("overstated at", at, section)
		}
	}
	if _, err := dedup.Decode(append(encoded, 0)); !errors.Is(err, fields.ErrMalformed) {
		t.Errorf("a byte too many gave %v", err)
	}
}
