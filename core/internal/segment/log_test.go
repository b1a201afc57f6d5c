package segment_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// follow copies the records that it lacks from a leader, as replication does.
func (f *fixture) follow(leader *fixture) {
	f.t.Helper()
	for f.log.End().Index < leader.log.End().Index {
		records, err := leader.view().Records(f.log.End().Index+1, 2000)
		f.check(err)
		for _, sent := range records {
			received, err := segment.Decode(sent.Encode())
			f.check(err)
			f.check(f.log.Append(&received))
		}
	}
	f.messages, f.marks = slices.Clone(leader.messages), slices.Clone(leader.marks)
}

func TestRollMarksMakeAFollowerCutSegmentsAlike(t *testing.T) {
	leader, follower := newFixture(t, 1500), newFixture(t, 1<<30)
	for range 10 {
		leader.send(2, 3, 20)
		leader.note(30)
	}
	follower.follow(leader)
	follower.expectAll()
	if got, want := follower.paths(".log"), leader.paths(".log"); len(want) < 5 || !slices.Equal(got, want) {
		t.Errorf("the follower has %v, the leader %v", got, want)
	}
}

func TestEveryRecordIsFoundByItsIndex(t *testing.T) {
	f := newFixture(t, 100<<10)
	for range 60 {
		f.send(1, 2, 2000)
		f.note(10)
	}
	for range 2 {
		for index := uint64(1); index <= f.log.End().Index; index++ {
			records, err := f.view().Records(index, 0)
			f.check(err)
			if r := records[0]; len(records) != 1 || r.Index != index || r.Offset != f.marks[index-1].Offset || len(r.Body) != int(r.Length) {
				t.Fatalf("asked for record %d, got %d from %d at offset %d", index, len(records), r.Index, r.Offset)
			}
		}
		f.restart()
	}
	if records, err := f.view().Records(2, 5000); err != nil || len(records) != 3 {
		t.Errorf("5,000 bytes hold a note, a batch and a note; got %d records, %v", len(records), err)
	}
	for _, index := range []uint64{0, f.log.End().Index + 1} {
		if _, err := f.view().Records(index, 0); err == nil {
			t.Errorf("record %d was found", index)
		}
	}
}

func TestTermsAreKnownForWhatTheLogHoldsAndOneBefore(t *testing.T) {
	f := newFixture(t, 1) // a segment for each record
	terms := []uint64{0, 1, 1, 3, 3, 3, 4, 9, 9}
	for _, f.term = range terms[1:] {
		f.send(1, 1, 0)
	}
	expectFrom := func(oldest int) {
		t.Helper()
		for index := range len(terms) + 1 {
			term, known := f.log.Term(uint64(index))
			if known != (index >= oldest && index < len(terms)) || known && term != terms[index] {
				t.Errorf("record %d: term %d, known %v", index, term, known)
			}
		}
	}
	expectFrom(0)
	f.sync()
	f.check(f.openOn(f.disk.Kill()))
	expectFrom(0)
	f.save(4)
	expectFrom(4)
	f.restart()
	expectFrom(4)

	bare := &segment.Checkpoint{End: f.log.End(), Terms: []segment.TermStart{{Index: 7, Term: 9}}}
	f.log.Close()
	f.check(f.install(bare, nil))
	f.check(f.open())
	expectFrom(8)
	f.send(1, 1, 0)
	f.restart()
	f.expect(8, 1)
}

func TestATruncatedSuffixIsReplacedForGood(t *testing.T) {
	for keep := range uint64(12) {
		f := newFixture(t, 50<<10)
		f.send(12, 2, 8000)
		f.expectAll() // so that handles remember what is about to go
		f.sync()
		f.check(f.log.Truncate(f.marks[keep]))
		f.forgetAfter(keep)
		if _, known := f.log.Term(keep + 1); known || f.log.Synced() != keep {
			t.Fatalf("cut to %d: the next term is known (%v), synced to %d", keep, known, f.log.Synced())
		}
		cut, err := f.on(f.disk.PowerCut(nil))
		f.check(err)
		cut.expectAll()

		f.term = 2
		f.send(8, 3, 3000)
		for range 2 {
			for offset := range f.messages {
				f.expect(len(f.messages)-1-offset, 1)
			}
			if term, _ := f.log.Term(keep + 1); term != 2 {
				t.Fatalf("cut to %d: the next record has term %d", keep, term)
			}
			f.restart()
		}
	}
}

func TestASyncThatBeganBeforeATruncationProvesNothingAfterIt(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.send(3, 1, 0)
	sync := f.log.BeginSync()
	f.check(f.log.Truncate(f.marks[1]))
	f.forgetAfter(1)
	f.check(sync.Run())
	f.send(2, 1, 0)
	if f.log.EndSync(); f.log.Synced() != 1 {
		t.Errorf("synced to %d, want 1", f.log.Synced())
	}
}

// The new records have the sizes of the old, so an old one that came back
// would fit behind them.
func TestRecordsDroppedByAnInterruptedCutNeverComeBack(t *testing.T) {
	truncate := func(f *fixture, step int) (reached func() bool) {
		reached = failFrom(f.disk, step)
		if err := f.log.Truncate(f.marks[1]); err != nil && !errors.Is(err, segment.ErrBroken) {
			t.Fatalf("a failed truncation gave %v", err)
		}
		return reached
	}
	dropTornTail := func(f *fixture, step int) (reached func() bool) {
		logs := f.paths(".log")
		path := logs[len(logs)/2]
		content := f.content(path)
		content[f.marks[2].Pos-1]++
		f.check(vfs.ReplaceFile(f.disk, path, content))
		reached = failFrom(f.disk, step)
		if err := f.open(); err != nil && !errors.Is(err, errDiskFault) {
			t.Fatalf("opening gave %v", err)
		}
		return reached
	}
	for _, cut := range []func(*fixture, int) func() bool{truncate, dropTornTail} {
		for _, segmentSize := range []int64{1, 1 << 20} {
			for step, interrupted := 0, true; interrupted; step++ {
				f := newFixture(t, segmentSize)
				f.send(1, 1, 0)
				f.restart()
				f.send(2, 1, 0)
				f.sync()
				interrupted = cut(f, step)()
				f.check(f.openOn(f.disk.Kill()))
				f.expectNothingBehindANewRecord()
			}
		}
	}
}

func (f *fixture) expectNothingBehindANewRecord() {
	f.t.Helper()
	kept := f.log.End().Index
	f.forgetAfter(kept)
	f.term++
	f.send(1, 1, 0)
	for seed := range uint64(40) {
		cut, err := f.on(f.disk.PowerCut(rand.New(rand.NewPCG(seed, 0))))
		f.check(err)
		end := cut.log.End().Index
		if end < kept || end > kept+1 {
			f.t.Fatalf("seed %d: %d records kept and one added, and the log has %d", seed, kept, end)
		}
		cut.forgetAfter(end)
		cut.expectAll()
	}
}

func TestAFailedAppendLeavesTheLogAsItWas(t *testing.T) {
	for _, segmentSize := range []int64{1, 1 << 20} {
		for _, failing := range []int{1, 2} { // a large batch takes two writes
			f := newFixture(t, segmentSize)
			f.send(1, 1, 0)
			writes := 0
			f.disk.SetFault(func(op memfs.Op) error {
				if op.Kind != memfs.Write {
					return nil
				}
				if writes++; writes == failing {
					return errDiskFault
				}
				return nil
			})
			if err := f.trySend(1, 50_000); !errors.Is(err, errDiskFault) || errors.Is(err, segment.ErrBroken) {
				t.Fatalf("the append gave %v", err)
			}
			f.send(1, 1, 0)
			f.check(f.openOn(f.disk.Kill()))
			if f.expectAll(); f.recovery.TornTail {
				t.Error("the failed append left bytes behind")
			}
		}
	}
}

func TestAppendRefusesWhatRecoveryCouldNotRead(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.send(1, 1, 0)
	for name, r := range map[string]segment.Record{
		"no kind":         {Index: 2, Offset: 1},
		"too large":       {Index: 2, Offset: 1, Kind: segment.KindCommand, Body: make([]byte, segment.MaxControlBody+1)},
		"an empty batch":  {Index: 2, Offset: 1, Kind: segment.KindBatch},
		"an index missed": {Index: 3, Offset: 1, Kind: segment.KindNoop},
		"a wrong offset":  {Index: 2, Offset: 2, Kind: segment.KindNoop},
	} {
		if err := f.log.Append(&r); err == nil {
			t.Errorf("%s: appended", name)
		}
	}
	f.expectAll()
}

func TestTimesRiseWhenTheClockGoesBack(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.send(1, 1, 0)
	var r segment.Record
	if f.log.Place(&r, 1, 1<<20); r.Time != f.log.End().Time+1 {
		t.Errorf("time %d follows %d", r.Time, f.log.End().Time)
	}
}

func TestARecordTravelsWholeOrIsRefused(t *testing.T) {
	body := rig.Batch("one", "two").Bytes()
	sent := segment.Record{
		Kind: segment.KindBatch, MustSync: true, Roll: true, Index: 9, Term: 8, Synced: 7, Time: 6, Offset: 5, Messages: 2,
		Length: uint32(len(body)), Body: body,
		Identity: dedup.Identity{
			HasRequest: true, MatchContent: true, HasProducer: true, Client: wire.ClientID{1, 15: 2}, Session: 3, Request: 4, Digest: 5,
			Producer: wire.Producer{ID: 6, Epoch: 7, Sequence: 8},
		},
	}
	encoded := sent.Encode()
	if got, err := segment.Decode(encoded); err != nil || !reflect.DeepEqual(got, sent) {
		t.Fatalf("decoded %+v, %v", got, err)
	}
	for i := range encoded {
		if _, err := segment.Decode(encoded[:i]); err == nil {
			t.Fatalf("the first %d bytes passed", i)
		}
		for bit := range 8 {
			flipped := bytes.Clone(encoded)
			flipped[i] ^= 1 << bit
			if _, err := segment.Decode(flipped); err == nil {
				t.Fatalf("bit %d of byte %d went unnoticed", bit, i)
			}
		}
	}
}
