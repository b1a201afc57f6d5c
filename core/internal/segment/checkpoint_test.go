package segment_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"testing"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func sampleCheckpoint() segment.Checkpoint {
	mark := func(n uint64) segment.Mark {
		return segment.Mark{Point: segment.Point{Index: n, Time: 2 * n, Offset: 3 * n, Pos: int64(4 * n)}, Bytes: 5 * n}
	}
	return segment.Checkpoint{
		End:      mark(30),
		Terms:    []segment.TermStart{{Index: 1, Term: 1}, {Index: 25, Term: 4}},
		Segments: []segment.Mark{mark(10), mark(20)},
		State:    []segment.Section{{Tag: 2, Bytes: []byte("offsets")}, {Tag: 5, Bytes: []byte("dedup")}},
	}
}

func TestACheckpointDecodesAsItWasAndNotOnceItIsChanged(t *testing.T) {
	want := sampleCheckpoint()
	encoded := want.Encode()
	if got, err := segment.DecodeCheckpoint(encoded); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("decoded %+v, %v", got, err)
	}
	for bit := range 8 * len(encoded) {
		flipped := bytes.Clone(encoded)
		flipped[bit/8] ^= 1 << (bit % 8)
		if _, err := segment.DecodeCheckpoint(flipped); err == nil {
			t.Fatalf("bit %d went unnoticed", bit)
		}
	}
	want.Segments[0], want.Segments[1] = want.Segments[1], want.Segments[0]
	if _, err := segment.DecodeCheckpoint(want.Encode()); !errors.Is(err, fields.ErrMalformed) {
		t.Errorf("segments out of order gave %v", err)
	}
}

func TestAShortOrOverstatedCheckpointIsTruncatedBeforeAnyAllocation(t *testing.T) {
	sample := sampleCheckpoint()
	encoded := sample.Encode()
	expectTruncated := func(what string, n int, b []byte) {
		t.Helper()
		var err error
		allocations := testing.AllocsPerRun(5, func() { _, err = segment.DecodeCheckpoint(b) })
		if !errors.Is(err, fields.ErrTruncated) || allocations != 0 {
			t.Errorf("%s %d: %v, after %v allocations", what, n, err, allocations)
		}
	}
	for n := range encoded {
		expectTruncated("cut to", n, encoded[:n])
	}

	const sections, logLength, terms = 12, 20, 24 + 40
	const segments = terms + 4 + 2*16
	const lastLength = segments + 4 + 2*40 + 8 + len("offsets") + 4
	for _, count := range []struct {
		at          int
		is, tooMany uint32
	}{{sections, 3, 4}, {logLength, 160, 200}, {terms, 2, 8}, {segments, 2, 3}, {lastLength, 5, 6}} {
		if got := binary.LittleEndian.Uint32(encoded[count.at:]); got != count.is {
			t.Fatalf("byte %d holds %d, not the count %d", count.at, got, count.is)
		}
		for _, claim := range []uint32{count.tooMany, 1 << 20, math.MaxUint32} {
			b := bytes.Clone(encoded)
			binary.LittleEndian.PutUint32(b[count.at:], claim)
			binary.LittleEndian.PutUint64(b[len(b)-8:], wire.Checksum(b[:len(b)-8]))
			expectTruncated("overstated at", count.at, b)
		}
	}
}

func TestOpenReplaysOnlyWhatFollowsTheCheckpoint(t *testing.T) {
	f := newFixture(t, 2000)
	f.send(20, 1, 100)
	f.restart()
	f.send(7, 1, 100)
	f.check(f.openOn(f.disk.Kill()))
	if f.expectAll(); f.recovery.Replayed != 7 {
		t.Errorf("replayed %d records, want 7", f.recovery.Replayed)
	}
}

func TestOpenRefusesDamageToSyncedRecordsAndChangesNothing(t *testing.T) {
	for name, harm := range map[string]func(f *fixture, logs []string) error{
		"a garbled checkpoint": func(f *fixture, _ []string) error { return vfs.WriteFile(f.disk, "/log/checkpoint", []byte("junk")) },
		"no checkpoint":        func(f *fixture, _ []string) error { return f.disk.Remove("/log/checkpoint") },
		"its segment is short": func(f *fixture, logs []string) error { return vfs.WriteFile(f.disk, logs[0], []byte("junk")) },
		"its segment is gone":  func(f *fixture, logs []string) error { return f.disk.Remove(logs[0]) },
		"a later one is junk":  func(f *fixture, logs []string) error { return vfs.WriteFile(f.disk, logs[2], []byte("junk")) },
		"a later one is gone":  func(f *fixture, logs []string) error { return f.disk.Remove(logs[1]) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, 1)
			f.send(2, 1, 0)
			f.sync()
			f.save(1)
			for range 3 {
				f.send(1, 1, 0)
				f.sync()
			}
			f.check(harm(f, f.paths(".log")))
			contents := func() (all [][]byte) {
				for _, path := range f.paths("") {
					all = append(all, f.content(path))
				}
				return all
			}
			before := contents()
			if err := f.open(); !errors.As(err, new(*segment.Damage)) {
				t.Errorf("opening gave %v", err)
			}
			if !reflect.DeepEqual(contents(), before) {
				t.Error("opening changed the files")
			}
		})
	}
}
