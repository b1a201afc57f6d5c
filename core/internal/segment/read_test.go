package segment_test

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"sort"
	"testing"

	"pgregory.net/rapid"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// answer is what a query should find among some messages, and where the first
// that it wants is. A batch is the messages of one time.
func answer(all []rig.Message, q segment.Query) (found []rig.Message, from int) {
	from = sort.Search(len(all), func(i int) bool { return all[i].Offset >= q.Offset && all[i].Time >= q.NotBefore })
	for i, m := range all[from:] {
		q.MaxBytes -= wire.MessageHeaderSize + len(m.Payload)
		if i == 0 || m.Time != found[i-1].Time {
			q.MaxBytes -= wire.BatchHeaderSize
		}
		if i == int(q.Count) || q.MaxBytes < 0 && (i > 0 || !q.AtLeastOne) {
			break
		}
		found = append(found, m)
	}
	return found, from
}

func TestReadsMatchAListOfMessages(t *testing.T) {
	sizes := rapid.SampledFrom([]int{0, 10, 900, 9000, 35_000})
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, rapid.SampledFrom([]int64{1, 3000, 100_000, 1 << 30}).Draw(t, "segment size"))
		var next uint64
		read := func(t *rapid.T) {
			upTo := f.marks[len(f.marks)-1-rapid.IntRange(0, len(f.marks)-1).Draw(t, "records behind")]
			q := segment.Query{
				Offset:     rapid.OneOf(rapid.Just(next), rapid.Uint64Range(0, upTo.Offset+1)).Draw(t, "offset"),
				NotBefore:  rapid.OneOf(rapid.Just(uint64(0)), rapid.Uint64Range(0, upTo.Time+1)).Draw(t, "time"),
				Count:      rapid.Uint32Range(1, 12).Draw(t, "count"),
				MaxBytes:   rapid.SampledFrom([]int{math.MaxInt32, 0, 400, 2500, 80_000}).Draw(t, "bytes"),
				AtLeastOne: rapid.Bool().Draw(t, "at least one"),
			}
			view := f.log.View(upTo)
			want, from := answer(f.messages[:upTo.Offset], q)
			got, err := rig.Read(&core.Plan{View: view}, q)
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("got %d messages and %v, want %d from %d", len(got), err, len(want), from)
			}
			var out segment.Batches
			defer out.Release()
			f.check(view.Read(q, &out))
			if next = max(q.Offset, uint64(from+len(want))); out.Next != next {
				t.Fatalf("the read says to go on at %d, want %d", out.Next, next)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"send":      func(t *rapid.T) { f.send(1, rapid.IntRange(1, 4).Draw(t, "messages"), sizes.Draw(t, "size")) },
			"note":      func(t *rapid.T) { f.note(sizes.Draw(t, "size")) },
			"save":      func(*rapid.T) { f.sync(); f.save(0) },
			"rest":      func(*rapid.T) { f.log.Rest() },
			"reopen":    func(*rapid.T) { f.log.Close(); f.check(f.open()) },
			"read":      read,
			"read more": read,
		})
	})
}

func TestATimeAfterEveryMessageLeadsToTheEndAndMisleadsNoOtherReader(t *testing.T) {
	for _, segmentSize := range []int64{1, 1 << 20} {
		f := newFixture(t, segmentSize)
		f.send(3, 1, 20_000)
		f.expect(1, 1)
		f.note(40_000)
		f.note(0)
		var out segment.Batches
		f.check(f.view().Read(segment.Query{Offset: 1, NotBefore: f.log.End().Time, Count: 1, MaxBytes: 1 << 20}, &out))
		if out.Count != 0 || out.Next != 3 {
			t.Errorf("found %d messages, and says to go on at %d", out.Count, out.Next)
		}
		f.expect(1, 2)
	}
}

func TestAReadSeeksByOffsetOrTimeAndScansNothing(t *testing.T) {
	f := newFixture(t, 2<<20)
	f.send(1200, 1, 4000)
	for range 2 {
		for offset := 1199; offset > 0; offset -= 37 {
			want := f.messages[offset]
			for _, q := range []segment.Query{{Offset: want.Offset}, {NotBefore: want.Time}} {
				f.log.Rest()
				q.Count, q.MaxBytes = 1, 1<<20
				before := f.disk.BytesRead()
				got, err := rig.Read(&core.Plan{View: f.view()}, q)
				if read := f.disk.BytesRead() - before; err != nil || len(got) != 1 || got[0] != want || read > 128<<10 {
					t.Fatalf("%+v: %d messages and %v, after reading %d bytes", q, len(got), err, read)
				}
			}
		}
		f.restart()
	}
}

func TestALargeReplyIsLeftInItsFileWhichOutlivesATrim(t *testing.T) {
	f := newFixture(t, 1)
	f.send(3, 1, 100_000)
	f.sync()
	var out segment.Batches
	view := f.view()
	f.check(view.Read(segment.Query{Count: 1, MaxBytes: 1 << 20}, &out))
	stored := f.content(f.paths(".log")[0])[segment.EnvelopeSize:]
	f.save(2)
	if _, err := readView(view, 1, 1); !errors.Is(err, segment.ErrGone) {
		t.Errorf("a read of a trimmed segment gave %v", err)
	}
	f.expect(2, 1)
	f.log.Close()

	part := out.AppendParts(nil)[0]
	sent := make([]byte, part.Length)
	if _, err := part.File.ReadAt(sent, part.Pos); err != nil || !bytes.Equal(sent, stored) {
		t.Errorf("the reply is not the stored bytes: %v", err)
	}
	if out.Release(); f.disk.OpenFiles() != 0 {
		t.Errorf("%d files are still open", f.disk.OpenFiles())
	}
}

// expectDamage fails unless every message but those from one offset up to
// another is served, and each of those gives a Damage that names them all.
func (f *fixture) expectDamage(path string, from, to uint64) {
	f.t.Helper()
	for offset := range uint64(len(f.messages)) {
		got, err := readView(f.view(), offset, math.MaxUint32)
		want := f.messages[offset:]
		switch damage, _ := errors.AsType[*segment.Damage](err); {
		case offset >= from && offset < to:
			if damage == nil || damage.File != path || damage.From != from || damage.To != to || len(got) > 0 {
				f.t.Fatalf("a read from %d gave %d messages and %v, want damage to %d..%d of %s", offset, len(got), err, from, to, path)
			}
			continue
		case offset < from && from < to:
			want = f.messages[offset:from]
		}
		if err != nil || !slices.Equal(got, want) {
			f.t.Fatalf("with %d..%d damaged, a read from %d gave %d messages and %v, want %d", from, to, offset, len(got), err, len(want))
		}
	}
}

// sealedSample returns a saved log, and the second of its three segments. That
// holds records 4 to 6: offsets 4 and 5, a note, and offsets 6 and 7.
func sealedSample(t *testing.T) (*fixture, string) {
	f := newFixture(t, 900)
	for range 3 {
		f.send(1, 2, 0)
		f.note(9)
		f.send(1, 2, 0)
	}
	f.restart()
	return f, f.paths(".log")[1]
}

func TestNoDamagedByteIsServedAndNoSoundMessageIsWithheld(t *testing.T) {
	f, path := sealedSample(t)
	sound, index := f.content(path), 4
	for pos := range sound {
		if int64(pos) == f.marks[index].Pos {
			index++
		}
		flipped := bytes.Clone(sound)
		flipped[pos] ^= 1 << (pos % 8)
		f.check(vfs.WriteFile(f.disk, path, flipped))
		f.log.Rest()
		f.expectDamage(path, f.marks[index-1].Offset, f.marks[index].Offset)
		if _, err := f.view().Records(uint64(index), 0); err == nil {
			t.Fatalf("with byte %d damaged, its record is sent to a replica", pos)
		}
	}
}

func TestASealedSegmentThatIsShortOrMissingIsNamed(t *testing.T) {
	f, path := sealedSample(t)
	f.check(vfs.WriteFile(f.disk, path, f.content(path)[:f.marks[5].Pos+50]))
	f.check(f.open())
	f.expectDamage(path, 6, 8)

	f.check(f.disk.Remove(path))
	f.check(f.open())
	f.expectDamage(path, 4, 8)
	if missing := f.recovery.Missing.Damage(); len(missing) != 1 || missing[0].File != path {
		t.Errorf("opening reported %v", missing)
	}
}

func TestAnIndexIsRebuiltAroundDamage(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.send(12, 1, 12_000)
	f.restart()
	path := f.paths(".log")[0]
	content := f.content(path)
	clear(content[f.marks[5].Pos:][:13_000])
	f.check(errors.Join(vfs.WriteFile(f.disk, path, content), f.disk.Remove(f.paths(".index")[0])))
	f.expectDamage(path, 5, 7)
}

func TestARecordIsVerifiedOnlyOnceWhileItsSegmentStaysOpen(t *testing.T) {
	f := newFixture(t, 1<<30)
	f.send(1, 4, 100_000)
	cost := func() int {
		before := f.disk.BytesRead()
		var out segment.Batches
		defer out.Release()
		f.check(f.view().Read(segment.Query{Count: 4, MaxBytes: 1 << 20}, &out))
		return f.disk.BytesRead() - before
	}
	own := cost()
	f.restart()
	if first, second := cost(), cost(); own > 100_000 || first < 400_000 || second > 100_000 {
		t.Errorf("bytes read: %d by the writer, then %d and %d after a restart", own, first, second)
	}
}
