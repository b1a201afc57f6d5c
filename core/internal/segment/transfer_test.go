package segment_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/vfs"
)

// feed gives a filler what it asks for, and returns how many records it asked for.
func feed(filler *segment.Filler, from *fixture) (asked int, err error) {
	want, err := filler.Put(nil)
	for ; want != 0 && err == nil; asked++ {
		records, readErr := from.view().Records(want, 1)
		from.check(readErr)
		want, err = filler.Put([][]byte{records[0].Encode()})
	}
	return asked, err
}

func (f *fixture) install(c *segment.Checkpoint, from *fixture) error {
	filler := segment.Import(f.disk, "/incoming/log", c)
	if _, err := feed(filler, from); err != nil {
		return err
	}
	return filler.Swap(f.dir)
}

func TestAnImportLeavesTheOldLogNoLogOrTheNewOne(t *testing.T) {
	leader := newFixture(t, 40<<10)
	leader.term = 5
	leader.send(5, 2, 9000)
	checkpoint := leader.log.Export(leader.log.End(), nil)
	leader.send(1, 1, 0) // the checkpoint does not cover this one

	for step, interrupted := 0, true; interrupted; step++ {
		old := newFixture(t, 1)
		old.send(2, 1, 0)
		old.restart()
		reached := failFrom(old.disk, step)
		err := old.install(checkpoint, leader)
		if interrupted = reached(); !interrupted {
			old.check(err)
		}
		for seed := range uint64(4) {
			cut, openErr := old.on(old.disk.PowerCut(rand.New(rand.NewPCG(seed, uint64(step)))))
			cut.check(openErr)
			switch end := cut.log.End(); {
			case end == checkpoint.End:
				cut.follow(leader)
			case err == nil:
				t.Fatalf("step %d: an import succeeded, and the log ends at %+v", step, end)
			case end.Index == 0:
				cut.forgetAfter(0)
			}
			cut.expectAll()
		}
	}
}

func TestAnImportRefusesARecordThatDoesNotBelong(t *testing.T) {
	f, other := newFixture(t, 1<<20), newFixture(t, 1<<20)
	f.send(2, 1, 10)
	other.send(2, 1, 5000)
	checkpoint := f.log.Export(f.log.End(), nil)
	records, err := f.view().Records(1, 1<<20)
	f.check(err)
	garbled := records[0].Encode()
	garbled[len(garbled)-1] ^= 1
	for name, record := range map[string][]byte{"garbled": garbled, "early": records[1].Encode()} {
		if _, err := segment.Import(f.disk, "/incoming/"+name, checkpoint).Put([][]byte{record}); err == nil {
			t.Errorf("it took the %s record", name)
		}
	}
	if f.install(checkpoint, other) == nil {
		t.Error("it took the records of another log")
	}
}

func TestAMendAsksOnlyForWhatIsDamaged(t *testing.T) {
	for name, test := range map[string]struct {
		harm  func(content []byte) []byte
		asked int
	}{
		"an envelope": {func(b []byte) []byte { b[20] ^= 1; return b }, 1},
		"a message":   {func(b []byte) []byte { b[len(b)/2] ^= 1; return b }, 1},
		"its end":     {func(b []byte) []byte { return b[:len(b)-1] }, 1},
		"the file":    {func([]byte) []byte { return nil }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			leader, f := newFixture(t, 40<<10), newFixture(t, 40<<10)
			leader.send(7, 2, 9000)
			f.follow(leader)
			f.restart()
			path := f.paths(".log")[0]
			if harmed := test.harm(bytes.Clone(f.content(path))); harmed == nil {
				f.check(f.disk.Remove(path))
			} else {
				f.check(vfs.WriteFile(f.disk, path, harmed))
			}
			asked, err := feed(f.log.Mend(f.log.End(), &segment.Damage{File: path}), leader)
			if f.check(err); asked != test.asked {
				t.Errorf("it asked for %d records, want %d", asked, test.asked)
			}
			cut, err := f.on(f.disk.PowerCut(nil))
			f.check(err)
			cut.expectAll()
		})
	}
}
