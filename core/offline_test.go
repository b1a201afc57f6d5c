package core_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

func outlineFindings(audit *core.Audit) (lines []string) {
	for _, f := range audit.Findings {
		name := strings.TrimLeft(filepath.Base(f.File), "0")
		switch {
		case f.OpenEnded():
			lines = append(lines, fmt.Sprintf("torn %s from byte %d", name, f.Pos))
		case f.Harmless:
			lines = append(lines, "harmless "+name)
		case f.FirstRecord == 0:
			lines = append(lines, name)
		default:
			lines = append(lines, fmt.Sprintf("%s bytes %d-%d offsets %d-%d", name, f.Pos, f.End, f.From, f.To))
		}
	}
	return lines
}

func (s *stopped) wantFindings(key core.Key, want ...string) *core.Audit {
	s.Helper()
	before := s.files(stoppedDir)
	audit := s.verify(key)
	if got := outlineFindings(audit); !slices.Equal(got, want) {
		s.Fatalf("found %q, want %q", got, want)
	}
	if !maps.Equal(before, s.files(stoppedDir)) {
		s.Fatal("verify changed something")
	}
	return audit
}

// In these cases the segments start at records 1, 4, 7, 10, 13 and 16, and the
// checkpoint ends after record 8.
var partitionDamage = []struct {
	name   string
	damage func(s *stopped)
	found  []string
	lost   []uint64
}{
	{"a payload", func(s *stopped) { s.flip(s.segment(s.key, 4), 2*batchRecord-1) }, []string{"4.log bytes 488-976 offsets 8-10"}, []uint64{8, 10}},
	{"an envelope", func(s *stopped) { s.flip(s.segment(s.key, 1), 20) }, []string{"1.log bytes 0-488 offsets 0-2"}, []uint64{0, 2}},
	{"neighbours", func(s *stopped) {
		s.flip(s.segment(s.key, 1), batchRecord-1)
		s.flip(s.segment(s.key, 1), 2*batchRecord-1)
	}, []string{"1.log bytes 0-976 offsets 0-4"}, []uint64{0, 4}},
	{"a short sealed segment", func(s *stopped) { s.cut(s.segment(s.key, 4), 500) }, []string{"4.log bytes 488-1464 offsets 8-12"}, []uint64{8, 12}},
	{"a missing sealed segment", func(s *stopped) { s.remove(s.segment(s.key, 4)) }, []string{"4.log bytes 0-1464 offsets 6-12"}, []uint64{6, 12}},
	{"a segment copied over another", func(s *stopped) { s.write(s.segment(s.key, 1), s.read(s.segment(s.key, 4))) }, []string{"1.log bytes 0-1464 offsets 0-6"}, []uint64{0, 6}},
	{
		"the segment that the checkpoint ends in is missing", func(s *stopped) { s.remove(s.segment(s.key, 7)) },
		[]string{"7.log bytes 0-976 offsets 12-16", "9.log bytes 0-0 offsets 16-18"},
		[]uint64{12, 18},
	},
	{"both sides of the checkpoint's end", func(s *stopped) {
		s.flip(s.segment(s.key, 7), batchRecord)
		s.flip(s.segment(s.key, 7), 2*batchRecord)
	}, []string{"7.log bytes 488-976 offsets 14-16", "7.log bytes 976-1464 offsets 16-18"}, []uint64{14, 18}},
	{"a payload after the checkpoint", func(s *stopped) { s.flip(s.segment(s.key, 10), batchRecord-1) }, []string{"10.log bytes 0-488 offsets 18-20"}, []uint64{18, 20}},
	{"an envelope that ends a file", func(s *stopped) { s.flip(s.segment(s.key, 10), 2*batchRecord) }, []string{"10.log bytes 976-1464 offsets 22-24"}, []uint64{22, 24}},
	{"a missing segment after the checkpoint", func(s *stopped) { s.remove(s.segment(s.key, 10)) }, []string{"10.log bytes 0-0 offsets 18-24"}, []uint64{18, 24}},
	{"damage across files", func(s *stopped) {
		s.cut(s.segment(s.key, 10), 0)
		s.flip(s.segment(s.key, 13), 0)
	}, []string{"10.log bytes 0-120 offsets 18-26", "13.log bytes 0-488 offsets 26-26"}, []uint64{18, 26}},
	{"the checkpoint", func(s *stopped) { s.flip(s.checkpoint(s.key), 30) }, []string{"checkpoint"}, nil},
	{"the checkpoint and a segment", func(s *stopped) {
		s.cut(s.checkpoint(s.key), 0)
		s.remove(s.segment(s.key, 4))
	}, []string{"checkpoint", "4.log bytes 0-0 offsets 6-12"}, []uint64{6, 12}},
	{"the checkpoint and the first segment", func(s *stopped) {
		s.remove(s.checkpoint(s.key))
		s.remove(s.segment(s.key, 1))
	}, []string{"checkpoint"}, []uint64{0, 6}},
}

func TestRepairGivesUpOnlyWhatVerifyNames(t *testing.T) {
	for _, c := range partitionDamage {
		t.Run(c.name, func(t *testing.T) {
			s := newStopped(t, 8).withTail(9)
			s.wantFindings(s.key)
			c.damage(s)
			s.wantFindings(s.key, c.found...)
			s.repair(s.key)
			s.wantServed(offsetsBut(s.sent, c.lost...), s.sent)
		})
	}
}

// interruptRepair fails each file operation of a repair in turn, and then cuts
// the power or kills the process. check sees the disk at that point, and again
// after another repair.
func interruptRepair(damaged *stopped, key core.Key, check func(s *stopped, repaired bool)) {
	before := damaged.files(damaged.dir(key))
	for n, failed := 0, true; failed; n++ {
		s, ops := damaged.clone(), 0
		s.disk.SetFault(func(op memfs.Op) error {
			if op.Kind == memfs.Read || op.Kind == memfs.Size || op.Kind == memfs.Close || op.Kind == memfs.Open {
				return nil
			}
			if ops++; ops > n {
				return errors.New("interrupted")
			}
			return nil
		})
		failed = s.tryRepair(key) != nil
		for _, disk := range []*memfs.FS{s.disk.Kill(), s.disk.PowerCut(nil), s.disk.PowerCut(rand.New(rand.NewPCG(1, uint64(n))))} {
			s.disk = disk
			if failed {
				check(s.clone(), false)
				s.must(s.tryRepair(key))
			}
			s.checkRepaired(key, before)
			check(s, true)
		}
	}
}

func TestRepairIsSafeToInterrupt(t *testing.T) {
	for _, c := range partitionDamage {
		t.Run(c.name, func(t *testing.T) {
			s := newStopped(t, 8).withTail(9)
			c.damage(s)
			interruptRepair(s, s.key, func(s *stopped, repaired bool) {
				if repaired {
					s.wantServed(offsetsBut(s.sent, c.lost...), s.sent)
				} else if plan, err := s.start().Plan(s.key, core.Consumer{}); err == nil && plan.End != s.sent {
					t.Fatalf("half repaired, the log opened and ends at %d", plan.End)
				}
			})
		})
	}
}

func TestATornTailIsHarmlessAndLeftToTheBroker(t *testing.T) {
	whole := newStopped(t, 3).withTail(2)
	for size := batchRecord + 1; size < 2*batchRecord; size += 37 {
		s := whole.clone()
		s.cut(s.segment(s.key, 4), size)
		if audit := s.wantFindings(s.key, "torn 4.log from byte 488"); audit.Damaged() || audit.Next != 8 {
			t.Fatalf("%+v", audit)
		}
		before := s.files(stoppedDir)
		if s.repair(s.key); !maps.Equal(before, s.files(stoppedDir)) {
			t.Fatal("a repair touched a torn tail")
		}
		s.wantServed(offsetsBut(8), 8)
	}
}

func TestTheLastRecordOfACleanStopIsNeverTakenForTorn(t *testing.T) {
	s := newStopped(t, 5)
	s.cut(s.segment(s.key, 4), batchRecord+9)
	s.wantFindings(s.key, "4.log bytes 488-976 offsets 8-10")
	s.repair(s.key)
	s.wantFindings(s.key, "harmless 4.log")
	s.wantServed(offsetsBut(8), 10)
}

func TestWithoutACheckpointAnUnreadableEndKeepsItsOffsets(t *testing.T) {
	s := newStopped(t, 6)
	s.flip(s.checkpoint(s.key), 30)
	s.write(s.segment(s.key, 4), bytes.Repeat([]byte{0xAA}, 3*batchRecord))
	s.repair(s.key)
	if got, next := s.served(); !slices.Equal(got, offsetsBut(6)) || next < s.sent {
		t.Errorf("served %v, and then gave %d of %d again", got, next, s.sent)
	}
}

func TestALostCheckpointLosesOnlyWhatTrimmedSegmentsHeld(t *testing.T) {
	s := newStopped(t, 2)
	early, late := core.Consumer{ID: 1}, core.Consumer{Name: "late"}
	node := s.start()
	s.must(node.Store(s.key, early, 1))
	s.send(node, 8)
	s.must(node.Store(s.key, late, 15))
	s.must(node.Trim(s.key, 9))
	s.must(node.Close())
	s.flip(s.checkpoint(s.key), 30)

	if audit := s.wantFindings(s.key, "checkpoint"); !strings.Contains(audit.Findings[0].Repair, "stored offsets") {
		t.Errorf("the plan is silent on stored offsets: %s", audit.Findings[0].Repair)
	}
	s.repair(s.key)
	s.wantServed(offsetsBut(s.sent, 0, 9), s.sent)
	node = s.start()
	for consumer, want := range map[core.Consumer]core.Stored{early: {}, late: {Exists: true, Offset: 15}} {
		if got, err := node.Stored(s.key, consumer); got != want || err != nil {
			t.Errorf("%+v has %+v (%v), want %+v", consumer, got, err, want)
		}
	}
}

func TestALogWithNothingLeftIsNotRestartedAtZero(t *testing.T) {
	s := newStopped(t, 2)
	s.flip(s.checkpoint(s.key), 30)
	s.remove(s.segment(s.key, 1))
	s.wantRefused(s.key)
}

func (s *stopped) wantRefused(key core.Key) {
	s.Helper()
	before := s.files(stoppedDir)
	if audit := s.verify(key); !audit.Damaged() || audit.Unrepairable == "" || s.tryRepair(key) == nil || !maps.Equal(before, s.files(stoppedDir)) {
		s.Fatalf("the repair was not refused: %+v", audit)
	}
}

// indexed returns a log whose one segment is large enough to have an index.
func indexed(t *testing.T, payloadSize int) (s *stopped, index string) {
	s = newStopped(t, 0)
	node, err := rig.Open(rig.Options{FS: s.disk, Dir: stoppedDir})
	s.must(err)
	for range 20 {
		_, err := node.Send(s.key, strings.Repeat("x", payloadSize))
		s.must(err)
	}
	s.must(node.Close())
	return s, strings.TrimSuffix(s.segment(s.key, 1), "log") + "index"
}

func TestIndexes(t *testing.T) {
	readsEach := func(s *stopped, lost ...uint64) {
		node := s.start()
		for offset := range uint64(20) {
			want := offset
			for slices.Contains(lost, want) {
				want++
			}
			if got, err := node.Poll(s.key, offset, 1); err != nil || len(got) != 1 || got[0].Offset != want {
				s.Fatalf("a read at %d gave %d messages (%v)", offset, len(got), err)
			}
		}
	}
	t.Run("garbled", func(t *testing.T) {
		s, index := indexed(t, 10_000)
		s.wantFindings(s.key)
		s.flip(index, 30)
		s.wantFindings(s.key, "harmless 1.index")
		readsEach(s)
	})
	t.Run("of another log", func(t *testing.T) {
		s, index := indexed(t, 10_000)
		other, _ := indexed(t, 17_000)
		s.write(index, other.read(index))
		s.wantFindings(s.key, "1.index")
		s.repair(s.key)
		readsEach(s)
	})
	t.Run("of a repaired segment", func(t *testing.T) {
		s, _ := indexed(t, 10_000)
		s.flip(s.segment(s.key, 1), 35_000)
		s.flip(s.segment(s.key, 1), 45_000) // the index has the point between these two
		s.repair(s.key)
		readsEach(s, 3, 4)
	})
}

func TestALaterRepairKeepsTheEarlierOriginal(t *testing.T) {
	s := newStopped(t, 3)
	var originals []string
	for _, pos := range []int{0, 2 * batchRecord} {
		s.flip(s.segment(s.key, 1), pos)
		originals = append(originals, string(s.read(s.segment(s.key, 1))))
		s.repair(s.key)
	}
	kept := stoppedDir + "/damaged/s1-t1-p0-i1/00000000000000000001.log"
	if got := s.files(stoppedDir + "/damaged"); !maps.Equal(got, map[string]string{kept: originals[0], kept + ".2": originals[1]}) {
		t.Errorf("kept %v", slices.Collect(maps.Keys(got)))
	}
	s.wantServed([]uint64{2, 3}, 6)
}

func TestAReadErrorIsNotDamage(t *testing.T) {
	s, failure := newStopped(t, 6), errors.New("input/output error")
	s.disk.SetFault(func(op memfs.Op) error {
		if op.Kind == memfs.Read && op.Path == s.segment(s.key, 1) {
			return failure
		}
		return nil
	})
	if err := s.tryRepair(s.key); !errors.Is(err, failure) || len(s.files(stoppedDir+"/damaged")) > 0 {
		t.Errorf("a repair of an unreadable file gave %v", err)
	}
}

// Verify must agree with the kernel: what it calls harmless is served as it
// is, and after a repair every message is served or was named.
func TestRandomDamage(t *testing.T) {
	logs := []*stopped{newStopped(t, 11), newStopped(t, 8).withTail(9), newStopped(t, 0).withTail(11)}
	savedOffsets := []uint64{22, 16, 0}
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			i := rng.IntN(len(logs))
			s := logs[i].clone()
			s.T = t
			saved, checkpoint := savedOffsets[i], s.files(s.checkpoint(s.key))
			for range 1 + rng.IntN(4) {
				s.damageAtRandom(rng)
			}
			audit := s.verify(s.key)
			if audit.Unrepairable != "" {
				s.wantRefused(s.key)
				return
			}
			if audit.Next < saved && maps.Equal(checkpoint, s.files(s.checkpoint(s.key))) {
				t.Fatalf("the log would go on at %d, though its checkpoint ends at %d", audit.Next, saved)
			}
			plan, err := s.clone().start().Plan(s.key, core.Consumer{})
			if err == nil && plan.End != audit.Next {
				t.Fatalf("the kernel ends at %d, and verify at %d", plan.End, audit.Next)
			}
			if audit.Damaged() {
				s.repair(s.key)
			}
			var lost []uint64
			for _, found := range audit.Findings {
				lost = append(lost, found.From, found.To)
			}
			s.wantServed(offsetsBut(audit.Next, lost...), audit.Next)
		})
	}
}

func (s *stopped) damageAtRandom(rng *rand.Rand) {
	paths := slices.Sorted(maps.Keys(s.files(s.dir(s.key))))
	path := paths[rng.IntN(len(paths))]
	b := s.read(path)
	switch pos := rng.IntN(len(b) + 1); rng.IntN(6) {
	case 0:
		if len(paths) > 1 {
			s.remove(path)
		}
	case 1:
		s.cut(path, pos)
	case 2:
		clear(b[pos:min(pos+rng.IntN(1024), len(b))])
		s.write(path, b)
	case 3:
		s.write(path, append(b, bytes.Repeat([]byte{byte(pos)}, rng.IntN(600))...))
	default:
		if pos < len(b) {
			s.flip(path, pos)
		}
	}
}

func TestOpenOfflineRefuses(t *testing.T) {
	s := newStopped(t, 1)
	refused := func(dir, want string) {
		t.Helper()
		if _, err := core.OpenOffline(s.disk, dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	node := s.start()
	refused(stoppedDir, "stop the broker")
	s.must(node.Close())
	refused(stoppedDir+"/partitions", "not a data directory")
	s.write(stoppedDir+"/FORMAT", []byte("galgo data format 2\n"))
	refused(stoppedDir, "run a newer Galgo")
}
