package consensus_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/plugins/cluster/internal/consensus"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (w *world) move(replicas string) {
	w.Helper()
	w.commit(command{Topic: 1, Move: strings.Split(replicas, "")})
}

// awaitClosely is await for a moment that is soon over.
func (w *world) awaitClosely(what string, holds func() bool) {
	w.Helper()
	for began := w.clock.Now(); !holds(); w.pass(50 * time.Microsecond) {
		if w.clock.Now().Sub(began) > 10*time.Second {
			w.Fatalf("waited in vain for %s:\n%s", what, w.describe())
		}
	}
}

// dropOfTopic loses the messages of topic 1 on the links that match.
func (w *world) dropOfTopic(matches func(link) bool) {
	w.tamper = func(l link, message []byte) []byte {
		if consensus.Peek(message).Topic == 1 && matches(l) {
			return nil
		}
		return message
	}
}

func TestABlankFounderDoesNotStartTheLogAgain(t *testing.T) {
	w := newWorld(t, 1, 3)
	key, a := w.create(1, "a"), w.machines[0]
	w.send(key, "x")
	w.move("b")
	w.wantEverywhere(key, "x")
	w.await("a to drop its copy", func() bool { return a.segments(key) == nil })

	w.dropOfTopic(func(link) bool { return true })
	w.move("a")
	w.wantNoLeader(key, a)
	w.reconnect()
	w.wantEverywhere(key, "x")
}

func TestAWipedNodeDoesNotBelieveAnOldPlacement(t *testing.T) {
	w := newWorld(t, 1, 3)
	key, c := w.create(1, "c"), w.machines[2]
	w.send(key, "x")
	// More than one message is needed to bring the catalog from the creation to the move.
	for range 2 {
		filler := &core.Command{Body: append(mustJSON(command{}), bytes.Repeat([]byte(" "), 1<<20)...)}
		w.onLeader(filler, &filler.Call)
	}
	w.move("cab")
	w.settle()
	c.wipe()
	w.tamper = func(l link, message []byte) []byte {
		if l.to == "c" && len(message) > 1<<20 {
			return nil
		}
		return message
	}
	c.start()
	w.await("c to hear of the topic", func() bool { return c.catalog.topic(1) != nil })
	w.wantNoLeader(key, c)
	w.reconnect()
	w.wantEverywhere(key, "x")
}

func TestTheLastVoterRemembersThatItIsAlone(t *testing.T) {
	for delay := range 4 {
		w := newWorld(t, 1, 3)
		key, c := w.create(1, "cb"), w.machines[2]
		w.send(key, "x")
		w.pass(time.Duration(delay) * 250 * time.Millisecond)
		w.move("c")
		w.awaitClosely("the move", func() bool { return c.status(key).Settled && len(c.status(key).Voters) == 1 })
		w.settleMoves()
		c.kill()
		w.await("b to drop its copy", func() bool { return w.machine("b").segments(key) == nil })
		c.start()
		w.wantEverywhere(key, "x")
	}
}

func TestAReadOutlivesTheVoterThatWasToConfirmIt(t *testing.T) {
	w := newWorld(t, 1, 3)
	key, a, b := w.create(1, "ab"), w.machines[0], w.machines[1]
	before := b.size(key)
	w.slow[link{"b", "a"}] = 50 * time.Millisecond
	w.move("a")
	w.awaitClosely("b to have its removal", func() bool { return b.size(key) > before })
	w.pass(10 * time.Millisecond)
	if status := a.read(key).Status; status != wire.StatusOK {
		t.Error(status)
	}
	w.settle()
}

// size is that of a log's last segment.
func (m *machine) size(key core.Key) (size int) {
	paths := m.segments(key)
	content, err := vfs.ReadFile(m.disk, paths[len(paths)-1], 1<<20)
	m.must(err)
	return len(rig.Records(content))
}

// removedLeader has b win an election with its own removal in its log, and apply
// that. Nothing that it says afterwards reaches c, the one voter that is left.
func removedLeader(t *testing.T) (w *world, key core.Key, b, c *machine) {
	w = newWorld(t, 1, 3)
	key, b, c = w.create(1, "cb"), w.machines[1], w.machines[2]
	before := b.size(key)
	c.noSyncs = true
	w.move("c")
	w.awaitClosely("b to have its removal", func() bool { return b.size(key) > before })
	c.cutPower(nil)
	c.noSyncs = false
	c.start()
	w.awaitClosely("b to lead", func() bool { return b.status(key).Leader == "b" })
	w.dropOfTopic(func(l link) bool { return l.from == "b" && b.size(key) == c.size(key) })
	return w, key, b, c
}

func TestALeaderThatAppliesItsOwnRemovalLeavesAGroupThatWorks(t *testing.T) {
	w, key, b, _ := removedLeader(t)
	parked := once(key, "makes b's log the longer", true)
	b.do(parked, &parked.Call)
	w.pass(3 * time.Second)
	w.reconnect()
	w.send(key, "x")
	w.wantEverywhere(key, "x")
}

func TestALeaderThatAppliesItsOwnRemovalServesNoRead(t *testing.T) {
	w, key, b, _ := removedLeader(t)
	w.pass(50 * time.Millisecond)
	if voters := b.status(key).Voters; b.status(key).Leader == "b" && !slices.Contains(voters, "b") {
		t.Errorf("b leads %v", voters)
	}
	if status := b.read(key).Status; status != wire.StatusNotPrimary {
		t.Errorf("the read got %v", status)
	}
}

func TestALearnerWithTheMostCompleteLogDoesNotStopAnElection(t *testing.T) {
	for name, learnerStays := range map[string]bool{"it lost power too": false, "it applied what the voter lost": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 1, 3)
			key, b, c := w.create(1, "c"), w.machines[1], w.machines[2]
			w.send(key, "x")
			w.move("b")
			w.awaitClosely("b to have records", func() bool { return b.segments(key) != nil })
			w.dropOfTopic(func(l link) bool { return l.from == "b" && b.size(key) == c.size(key) })
			w.pass(20 * time.Millisecond)
			w.dropOfTopic(func(l link) bool { return l.from == "b" })
			c.noSyncs = true
			send := once(key, "lost by c", false)
			w.onLeader(send, &send.Call)
			want := []string{"x", "lost by c"}
			if w.pass(600 * time.Millisecond); b.glance(key).End != 2 || len(c.status(key).Voters) != 1 {
				t.Fatalf("b is not a learner with every record:\n%s", w.describe())
			}
			if !learnerStays {
				b.cutPower(nil)
				b.start()
				w.pass(50 * time.Millisecond)
				want = want[:b.glance(key).End]
			}
			c.cutPower(nil)
			c.noSyncs = false
			w.reconnect()
			c.start()
			w.wantEverywhere(key, want...)
		})
	}
}

// Had c acknowledged the write while it took itself for a learner, it could not lead with it.
func TestAWriteDuringAPromotionSurvivesTheLeadersDisk(t *testing.T) {
	w := newWorld(t, 1, 3)
	key, a := w.create(1, "ab"), w.machines[0]
	w.move("abc")
	w.awaitClosely("c to be a learner", func() bool { return w.machine("c").segments(key) != nil })
	before := a.size(key)
	w.awaitClosely("its promotion", func() bool { return a.size(key) > before })
	shipped := false
	w.tamper = func(l link, message []byte) []byte {
		has := bytes.Contains(message, []byte("on a and c"))
		if l.from == "a" && (shipped || has && l.to == "b") {
			return nil
		}
		shipped = shipped || has
		return message
	}
	send := once(key, "on a and c", true)
	if a.do(send, &send.Call); send.Status != wire.StatusOK {
		t.Fatal(send.Status)
	}
	a.wipe()
	w.reconnect()
	w.tamper = func(l link, message []byte) []byte {
		if m := consensus.Peek(message); m.Topic == 1 && m.IsRaft && l.from == "c" {
			return nil
		}
		return message
	}
	a.start()
	w.pass(5 * time.Second)
	w.reconnect()
	w.wantEverywhere(key, "on a and c")
}

func TestALeaderWithAStaleCatalogDoesNotUndoAMove(t *testing.T) {
	w := newWorld(t, 1, 4)
	key, a, b, c := w.create(1, "abc"), w.machines[0], w.machines[1], w.machines[2]
	w.send(key, "x")
	askedBack := false
	w.tamper = func(l link, message []byte) []byte {
		peeked := consensus.Peek(message)
		if l.to == "b" && peeked.IsRaft && peeked.Topic == 0 {
			return nil
		}
		askedBack = askedBack || l == link{"b", "c"} && peeked.IsRaft && peeked.Topic == 1
		return message
	}
	w.move("abd")
	w.await("c to drop its copy", func() bool { w.settleMoves(); return c.segments(key) == nil })
	a.kill()
	w.await("b to lead", func() bool { return w.leader(key) == b })
	w.send(key, "y")
	if w.pass(3 * time.Second); askedBack {
		t.Error("b made c a replica again")
	}
	w.reconnect()
	a.start()
	w.wantEverywhere(key, "x", "y")
}
