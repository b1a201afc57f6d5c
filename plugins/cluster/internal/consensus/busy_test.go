package consensus

import (
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/sim/rig"
)

// The simulator's shards are never busy when an event comes. These always are.

// busyLog counts the events that wait for its shard, and runs none.
type busyLog struct {
	replication.Log
	waiting int
}

func (l *busyLog) Do(func()) { l.waiting++ }

type heldTasks []func()

func (h *heldTasks) Go(_ executor.Lane, task func()) { *h = append(*h, task) }

func busyGroup() (*group, *busyLog, *rig.Clock, *heldTasks) {
	log, clock, tasks := &busyLog{}, rig.NewClock(), &heldTasks{}
	n := New(Config{Self: "a", Clock: clock, Executor: tasks, Logger: hclog.NewNullLogger()})
	n.groups[sampleLog] = &group{node: n, id: sampleLog, log: log}
	return n.groups[sampleLog], log, clock, tasks
}

func TestNewsOfAPeerHoldsUpNeitherItsConnectionNorThePings(t *testing.T) {
	g, log, clock, _ := busyGroup()
	g.node.Receive("b", encode(replication.LogID{}, &ping{life: 1})[0])
	g.node.Disconnected("b")
	if log.waiting != 0 {
		t.Errorf("the caller entered the shard %d times", log.waiting)
	}
	if clock.Advance(tickInterval); log.waiting != 2 {
		t.Errorf("the group was told %d times, want 2", log.waiting)
	}
}

type stagingSink struct{ staged bool }

func (s *stagingSink) Put([]replication.Entry) (uint64, error) {
	s.staged = true
	return 1, nil
}

func (s *stagingSink) Discard() { s.staged = false }

func TestAnImportLeavesNothingWheneverItEnds(t *testing.T) {
	for name, endsFirst := range map[string]bool{"before its records are stored": true, "before the shard hears that they are": false} {
		g, _, _, tasks := busyGroup()
		sink := &stagingSink{}
		g.importing = &pull{sink: sink}
		g.put(g.importing, nil)
		put := (*tasks)[0]
		if !endsFirst {
			put()
		}
		g.endImport()
		for _, task := range (*tasks)[1:] {
			task()
		}
		if endsFirst {
			put()
		}
		if sink.staged {
			t.Errorf("ended %s, it left its directory", name)
		}
	}
}
