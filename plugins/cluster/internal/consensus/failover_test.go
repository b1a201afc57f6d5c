package consensus_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// three returns a settled world in which a leads a topic.
func three(t *testing.T) (w *world, key core.Key, a, b, c *machine) {
	w = newWorld(t, 1, 3)
	return w, w.create(1, "abc"), w.machines[0], w.machines[1], w.machines[2]
}

func TestIdleGroupsAreSilent(t *testing.T) {
	w, _, _, _, _ := three(t)
	for id := range uint32(20) {
		w.commit(command{Topic: 2 + id, Create: w.names()})
	}
	w.settle()
	w.sent = 0
	// Each of three nodes pings two others, ten times a second.
	if w.pass(10 * time.Second); w.sent != 600 {
		t.Errorf("%d messages were sent, want only the 600 pings", w.sent)
	}
}

func TestWritesResumeAfterTheLeaderIsLost(t *testing.T) {
	for name, test := range map[string]struct {
		lose   func(*machine)
		within time.Duration
	}{
		"killed":     {(*machine).kill, 100 * time.Millisecond},
		"powerless":  {func(m *machine) { m.cutPower(nil) }, 1500 * time.Millisecond},
		"stopped":    {(*machine).stop, 100 * time.Millisecond},
		"restarting": {func(m *machine) { m.end(false); m.disk = m.disk.Kill(); m.start() }, 600 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			w, key, a, _, _ := three(t)
			w.send(key, "before")
			w.settle()
			began := w.clock.Now()
			test.lose(a)
			if w.send(key, "after"); w.clock.Now().Sub(began) > test.within {
				t.Errorf("it took %v of the simulated clock", w.clock.Now().Sub(began))
			}
			if !a.isUp() {
				a.start()
			}
			w.wantEverywhere(key, "before", "after") // and a leads again
		})
	}
}

func TestACleanStopLeavesNoWriteInDoubt(t *testing.T) {
	w, key, a, _, _ := three(t)
	var sends []*core.Append
	for i := range 40 {
		if i == 20 {
			a.beginStop(func() {})
		}
		if a.isUp() {
			sends = append(sends, once(key, fmt.Sprint(i), true))
			a.begin(sends[i], &sends[i].Call)
		}
		w.pass(300 * time.Microsecond)
	}
	w.pass(time.Second)
	var written []string
	for i, send := range sends {
		if send.Status == wire.StatusOutcomeUnknown || send.Status == wire.StatusOK && len(written) != i {
			t.Fatalf("send %d got %v, after %d were written", i, send.Status, len(written))
		} else if send.Status == wire.StatusOK {
			written = append(written, fmt.Sprint(i))
		}
	}
	if len(written) < 20 || len(written) == len(sends) {
		t.Fatalf("%d of %d were written, so the stop did not come among them", len(written), len(sends))
	}
	a.start()
	w.wantEverywhere(key, written...)
}

func TestALeaderWithoutAQuorumAnswersWithinTwoSeconds(t *testing.T) {
	w, key, a, _, _ := three(t)
	w.isolate("a")
	send, read := once(key, "alone", true), &core.Plan{Call: core.Call{Key: key}}
	readDone := a.begin(read, &read.Call)
	if took := w.await("an answer", a.begin(send, &send.Call)); took > 2100*time.Millisecond || send.Status != wire.StatusOutcomeUnknown {
		t.Errorf("the send got %v after %v", send.Status, took)
	}
	if !readDone() || read.Status != wire.StatusNotPrimary {
		t.Errorf("the read got %v", read.Status)
	}
}

func TestARetryIsStoredOnceWhereverTheLeaderChanges(t *testing.T) {
	for _, reached := range []string{"nobody", "b"} {
		t.Run("it reached "+reached, func(t *testing.T) {
			w, key, a, _, _ := three(t)
			w.cut[link{"a", "b"}], w.cut[link{"a", "c"}], w.cut[link{"b", "a"}] = reached != "b", true, true
			first := once(key, "x", true)
			a.begin(first, &first.Call)
			w.pass(50 * time.Millisecond)
			w.isolate("a")
			w.await("another leader", func() bool { return w.leader(key) != nil && w.leader(key) != a })
			retry := once(key, "x", true)
			if w.onLeader(retry, &retry.Call); retry.Repeat != (reached == "b") {
				t.Errorf("the retry counts as a repeat: %v", retry.Repeat)
			}
			w.reconnect()
			w.wantEverywhere(key, "x")
			w.wantEqualReplicas()
		})
	}
}

func TestFiveBatchesInFlightLandOnceAndInOrder(t *testing.T) {
	payloads := []string{"0", "1", "2", "3", "4"}
	batch := func(key core.Key, i int) *core.Append {
		return &core.Append{Write: rig.Write(key), Batch: rig.ProducerBatch(wire.Producer{ID: 7, Sequence: uint32(i)}, payloads[i])}
	}
	for shipped := range len(payloads) + 1 {
		t.Run(fmt.Sprint(shipped, " shipped"), func(t *testing.T) {
			w, key, a, _, _ := three(t)
			w.cut[link{"b", "a"}], w.cut[link{"c", "a"}] = true, true
			for i := range payloads {
				if i == shipped {
					w.isolate("a")
				}
				send := batch(key, i)
				a.begin(send, &send.Call)
				w.pass(5 * time.Millisecond)
			}
			a.kill()
			w.reconnect()
			for i := range payloads {
				retry := batch(key, i)
				if w.onLeader(retry, &retry.Call); retry.Result.Offset != uint64(i) || retry.Repeat != (i < shipped) {
					t.Errorf("batch %d is at %d, and a repeat: %v", i, retry.Result.Offset, retry.Repeat)
				}
			}
			a.start()
			w.wantEverywhere(key, payloads...)
		})
	}
}

func TestAThrottledFollowerCausesNoElection(t *testing.T) {
	w, key, a, _, c := three(t)
	term, payloads := a.status(key).Term, numbered("", 600)
	for i, payload := range payloads {
		w.slow[link{"a", "c"}] = time.Duration(min(i, 400)%400) * 20 * time.Millisecond
		began := w.clock.Now()
		if w.send(key, payload); w.clock.Now().Sub(began) > 20*time.Millisecond {
			t.Fatalf("send %d took %v of the simulated clock", i, w.clock.Now().Sub(began))
		}
		if i == 399 && c.glance(key).End > 300 {
			t.Fatal("c is hardly behind")
		}
	}
	if w.wantEverywhere(key, payloads...); a.status(key).Term != term {
		t.Errorf("the term went from %d to %d", term, a.status(key).Term)
	}
}

func TestATopicIsMadeWhileANodeIsDown(t *testing.T) {
	w, _, a, _, _ := three(t)
	a.kill()
	w.commit(command{Topic: 2, Create: w.names()})
	w.send(w.key(2), "x")
	a.start()
	w.wantEverywhere(w.key(2), "x")
}

func TestAReplicaMovesFromADeadNodeAndBack(t *testing.T) {
	w := newWorld(t, 1, 5)
	key, a := w.create(1, "abc"), w.machines[0]
	w.send(key, "x")
	a.kill()
	w.commit(command{Topic: 1, Move: []string{"d", "b", "c"}})
	w.await("the move", func() bool { return w.machine("d").status(key).Settled })
	w.send(key, "y")
	a.start()
	w.wantEverywhere(key, "x", "y")
	w.await("a to drop its copy", func() bool { return a.segments(key) == nil })

	w.commit(command{Topic: 1, Move: []string{"a"}})
	w.wantEverywhere(key, "x", "y")
	w.send(key, "z")
	w.commit(command{Topic: 1, Move: []string{"e", "d"}})
	w.wantEverywhere(key, "x", "y", "z")
}

func TestANodeThatMissedAPurgeDeletesTheOldData(t *testing.T) {
	w, old, _, _, c := three(t)
	w.send(old, "x")
	c.stop()
	w.commit(command{Topic: 1, Purge: true})
	c.start()
	w.wantEverywhere(w.key(1))
	w.await("c to delete it", func() bool { return c.segments(old) == nil })
}

func TestFollowersAtRestLearnThatTheirLeadersLogHasFailed(t *testing.T) {
	w, key, a, _, _ := three(t)
	a.disk.SetFault(func(op memfs.Op) error {
		if strings.HasPrefix(op.Path, dirOf(key)) {
			return errDisk
		}
		return nil
	})
	w.dropOfTopic(func(l link) bool { return l.from == "a" })
	failing := once(key, "x", true)
	a.do(failing, &failing.Call)
	w.pass(500 * time.Millisecond)
	w.reconnect()
	w.send(key, "x")
	a.disk.SetFault(nil)
	w.wantEverywhere(key, "x")
}

func TestANodeIsHandedNoLeaderUntilItServesClients(t *testing.T) {
	w, key, a, b, c := three(t)
	b.node.SetStarting(true)
	w.pass(time.Second)
	a.stop()
	if w.pass(time.Second); w.leader(key) != c {
		t.Errorf("the stopping leader did not choose c:\n%s", w.describe())
	}
	a.start()
	a.node.SetStarting(true)
	if w.pass(10 * time.Second); w.leader(key) != c {
		t.Errorf("a starting node got its leader back:\n%s", w.describe())
	}
	a.node.SetStarting(false)
	w.await("a to lead", func() bool { return w.leader(key) == a })
}
