package consensus_test

import (
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

func (m *machine) evict(key core.Key, upTo uint64) {
	evict := &core.Evict{Call: core.Call{Key: key}, UpTo: upTo}
	m.do(evict, &evict.Call)
}

func (m *machine) staged() []string {
	names, _ := m.disk.List(dataDir + "/incoming")
	return names
}

func TestAReplicaCatchesUpWithALeaderThatEvicts(t *testing.T) {
	// The second eviction comes at each step of the transfer.
	for step := range 12 {
		w, key, a, b, c := three(t)
		c.stop()
		objects, payloads := &rig.Objects{}, numbered("", 30)
		w.send(key, payloads...)
		for range 4 {
			upload, err := objects.Upload(a.glance(key), 0)
			w.must(err)
			tier := &core.Tier{Write: rig.Write(key), Upload: upload}
			w.onLeader(tier, &tier.Call)
		}
		remote := a.glance(key).View.Remote()
		a.evict(key, remote[0].End.Index)
		b.evict(key, math.MaxUint64)
		c.start()
		w.awaitClosely("the transfer", func() bool { return len(c.staged()) > 0 })
		w.pass(time.Duration(step) * time.Millisecond)
		a.evict(key, math.MaxUint64)

		w.move("cab")
		w.settle()
		repeat := once(key, payloads[0], true)
		if c.do(repeat, &repeat.Call); !repeat.Repeat {
			t.Errorf("step %d: c does not know a repeat: %v", step, repeat.Status)
		}
		plan, local := c.read(key), remote[3].End.Offset
		messages, err := rig.Read(plan, core.Query{Offset: local, Count: math.MaxInt32, MaxBytes: math.MaxInt32})
		if !reflect.DeepEqual(plan.View.Remote(), remote) || err != nil || !slices.Equal(rig.Payloads(messages), payloads[local:]) {
			t.Errorf("step %d: c has %d remote segments, and then %.4q (%v)", step, len(plan.View.Remote()), rig.Payloads(messages), err)
		}
		if staged := c.staged(); len(staged) > 0 {
			t.Errorf("step %d: c has left %v", step, staged)
		}
	}
}
