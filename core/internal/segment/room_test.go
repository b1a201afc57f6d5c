package segment_test

import (
	"math/rand/v2"
	"testing"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
)

func newRoomyFixture(t *testing.T, segmentSize int64) *fixture {
	f := newFixture(t, segmentSize)
	f.log.ExpectRollAt(segmentSize)
	return f
}

// syncedNotes appends records that each wait for a sync of their own.
func (f *fixture) syncedNotes(count, size int) {
	f.t.Helper()
	for range count {
		_, err := f.add(segment.Record{Kind: segment.KindOffset, MustSync: true, Body: make([]byte, size)})
		f.check(err)
		f.sync()
	}
}

// room returns how far the last file reaches past the last record.
func (f *fixture) room() int64 {
	paths := f.paths(".log")
	return int64(len(f.content(paths[len(paths)-1]))) - f.log.End().Pos
}

func TestSmallSyncsSeldomChangeTheSizeOfTheirFile(t *testing.T) {
	f := newRoomyFixture(t, 1<<30)
	sizes := map[int64]bool{}
	for range 1000 {
		f.syncedNotes(1, 400)
		sizes[f.log.End().Pos+f.room()] = true
	}
	if len(sizes) > 10 {
		t.Errorf("1000 syncs met %d sizes", len(sizes))
	}
	if f.log.Rest(); f.room() != 0 {
		t.Errorf("a log at rest keeps %d bytes of room", f.room())
	}
}

func TestNoRoomIsZeroedWhereItWouldCostMoreThanItSaves(t *testing.T) {
	for name, write := range map[string]func(*fixture){
		"large syncs":      func(f *fixture) { f.syncedNotes(3, 100<<10) },
		"unsynced records": func(f *fixture) { f.note(10); f.sync(); f.note(10) },
		"a filling disk":   func(f *fixture) { f.disk.SetFreeSpace(500 << 20); f.syncedNotes(3, 10) },
	} {
		f := newRoomyFixture(t, 1<<30)
		if write(f); f.room() != 0 {
			t.Errorf("%s: %d bytes of room", name, f.room())
		}
	}
}

func TestASealedSegmentKeepsNoRoom(t *testing.T) {
	f := newRoomyFixture(t, 1<<30)
	f.syncedNotes(5, 10)
	sealedAt := f.log.End().Pos
	_, err := f.add(segment.Record{Kind: segment.KindNoop, Roll: true})
	f.check(err)
	if size := len(f.content(f.paths(".log")[0])); int64(size) != sealedAt {
		t.Errorf("the file has %d bytes, and its records %d", size, sealedAt)
	}
}

func TestRoomIsNeitherATornTailNorDamageAfterACrash(t *testing.T) {
	f := newRoomyFixture(t, 1<<30)
	f.send(2, 3, 10)
	f.syncedNotes(5, 10)
	if f.room() == 0 {
		t.Fatal("there is no room to crash with")
	}
	for _, disk := range []*memfs.FS{f.disk.Kill(), f.disk.PowerCut(nil)} {
		after, err := f.on(disk)
		f.check(err)
		if after.expectAll(); after.recovery.TornTail || after.room() != 0 {
			t.Errorf("%+v, with %d bytes of room", after.recovery, after.room())
		}
	}
}

func TestAPowerCutWhileRoomIsOverwrittenLosesOnlyUnsyncedRecords(t *testing.T) {
	f := newRoomyFixture(t, 1<<30)
	f.syncedNotes(12, 400)
	synced := f.log.End().Index
	if f.send(3, 2, 400); f.room() == 0 {
		t.Fatal("the records are not in the room")
	}
	ends := map[uint64]bool{}
	for seed := range uint64(200) {
		cut, err := f.on(f.disk.PowerCut(rand.New(rand.NewPCG(seed, 0))))
		f.check(err)
		end := cut.log.End().Index
		if ends[end] = true; end < synced {
			t.Fatalf("seed %d: %d records were synced, and %d are left", seed, synced, end)
		}
		cut.forgetAfter(end)
		cut.expectAll()
	}
	if len(ends) != 4 {
		t.Errorf("the log ended only at %v", ends)
	}
}

func TestAFailureToMakeRoomFailsNoAppend(t *testing.T) {
	f := newRoomyFixture(t, 1<<30)
	f.syncedNotes(1, 10)
	writes := 0
	f.disk.SetFault(func(op memfs.Op) error {
		if op.Kind != memfs.Write {
			return nil
		}
		if writes++; writes == 2 {
			return errDiskFault
		}
		return nil
	})
	f.syncedNotes(1, 10)
	if writes != 2 {
		t.Fatalf("%d writes, so none of zeros failed", writes)
	}
	f.send(2, 2, 10)
	f.restart()
	f.expectAll()
}
