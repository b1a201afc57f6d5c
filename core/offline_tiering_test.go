package core_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

// newTiered returns a stopped broker with five segments. The first three have
// copies, and the first has no file.
func newTiered(t *testing.T) (*stopped, *rig.Objects) {
	s, objects := newStopped(t, 13), &rig.Objects{}
	node := s.start()
	for range 3 {
		plan, err := node.Plan(s.key, core.Consumer{})
		s.must(err)
		tier := &core.Tier{Write: rig.Write(s.key)}
		tier.Upload, err = objects.Upload(plan, 0)
		s.must(err)
		s.must(node.Do(tier, &tier.Call))
	}
	evict := &core.Evict{Call: core.Call{Key: s.key}, UpTo: 3}
	s.must(node.Do(evict, &evict.Call))
	s.must(node.Close())
	return s, objects
}

func (s *stopped) wantServedWith(objects *rig.Objects, from uint64) *core.Settle {
	s.Helper()
	node := s.start()
	plan, err := node.Plan(s.key, core.Consumer{})
	s.must(err)
	messages, err := rig.Read(plan, core.Query{Count: math.MaxInt32, MaxBytes: math.MaxInt32, Archive: objects})
	var want []string
	for offset := from; offset < s.sent; offset++ {
		want = append(want, payloadAt(offset))
	}
	if got := rig.Payloads(messages); !slices.Equal(got, want) {
		s.Fatalf("served %q (%v), want %q", got, err, want)
	}
	settled := &core.Settle{Write: rig.Write(s.key)}
	s.must(node.Do(settled, &settled.Call))
	s.must(node.Close())
	return settled
}

func TestVerifyAndDumpOfATieredPartition(t *testing.T) {
	s, _ := newTiered(t)
	if audit := s.verify(s.key); len(audit.Findings) > 0 || len(audit.Remote) != 3 || audit.Messages != s.sent-6 || audit.Next != s.sent {
		t.Errorf("the audit is %+v", audit)
	}
	offline, err := core.OpenOffline(s.disk, stoppedDir)
	s.must(err)
	defer offline.Close()
	var named []string
	s.must(offline.Dump(s.key, 0, func(_ string, _ int64, r *core.Record) error {
		details, err := core.Describe(r)
		if len(details) > 0 {
			named = append(named, details[len(details)-1].Text)
		}
		return err
	}, nil))
	if !slices.Equal(named, []string{"object-1", "object-2", "object-3"}) {
		t.Errorf("the dump names %q", named)
	}
}

func TestRepairPrefersARemoteCopyToAGap(t *testing.T) {
	damages := map[string]func(s *stopped, path string){
		"a flipped bit":  func(s *stopped, path string) { s.flip(path, batchRecord+50) },
		"a missing file": (*stopped).remove,
	}
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			s, objects := newTiered(t)
			damage(s, s.segment(s.key, 7))
			if audit := s.verify(s.key); !audit.Damaged() || !strings.Contains(audit.Findings[0].Repair, "Nothing is lost") {
				t.Fatalf("the findings are %+v", audit.Findings)
			}
			s.must(s.tryRepair(s.key))
			if audit := s.verify(s.key); len(audit.Findings) > 0 {
				t.Errorf("the repair left %+v", audit.Findings)
			}
			s.wantServedWith(objects, 0)
		})
	}
}

func TestRepairOfALostCheckpointGivesUpNoObject(t *testing.T) {
	s, objects := newTiered(t)
	s.flip(s.checkpoint(s.key), 30)
	s.must(s.tryRepair(s.key))
	s.wantServedWith(objects, 6)
	if settled := s.wantServedWith(objects, 6); settled.Forgotten != 6 || len(settled.View.Remote()) != 2 {
		t.Errorf("objects are spared below offset %d, and %d are listed", settled.Forgotten, len(settled.View.Remote()))
	}
}
