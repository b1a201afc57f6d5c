package consensus_test

import (
	"testing"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/plugins/cluster/internal/consensus"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Each test here fails without one rule of safety, at a moment that random faults seldom hit.

func TestAPersistedWriteWaitsForTheSyncsOfAQuorum(t *testing.T) {
	for _, only := range []string{"a", "b"} {
		w, key, _, _, c := three(t)
		for _, m := range w.machines {
			m.noSyncs = m.name != only
		}
		send := once(key, "x", true)
		answered := w.machine("a").begin(send, &send.Call)
		if w.pass(3 * time.Second); answered() {
			t.Errorf("it got %v when only %s had synced", send.Status, only)
		}
		c.noSyncs = false
		if w.await("the answer", answered); send.Status != wire.StatusOK {
			t.Error(send.Status)
		}
	}
}

func TestAVoteCountsOnlyOnceItIsSaved(t *testing.T) {
	for _, slow := range []string{"b", "c"} {
		w, key, a, b, c := three(t)
		w.machine(slow).noVotes = true
		a.kill()
		w.wantNoLeader(key, b, c)
		w.machine(slow).noVotes = false
		w.send(key, "x")
	}
}

func TestASuspectIsSilentUntilARecordCommitsWithoutIt(t *testing.T) {
	w, key, a, b, c := three(t)
	b.kill()
	w.must(b.disk.Remove(dirOf(key)))
	w.move("cab")
	w.await("c to lead", func() bool { return c.status(key).Settled })
	a.noSyncs = true
	b.start()
	if w.pass(3 * time.Second); b.segments(key) != nil {
		t.Errorf("b has taken records:\n%s", w.describe())
	}
	a.noSyncs = false
	w.wantEverywhere(key)
}

func TestASuspectVotesOnlyForALogThatReachesItsBar(t *testing.T) {
	w, key, a, b, c := three(t)
	w.isolate("a")
	w.await("b to lead", func() bool { return w.leader(key) == b })
	send := once(key, "on b and c", false)
	w.onLeader(send, &send.Call)
	w.pass(2 * time.Second)
	b.kill()
	w.must(b.disk.Remove(dirOf(key)))
	c.cutPower(nil)
	w.reconnect()
	w.tamper = func(l link, message []byte) []byte {
		if m := consensus.Peek(message); m.Topic == 1 && m.IsRaft && l.from == "c" {
			return nil
		}
		return message
	}
	b.start()
	c.start()
	w.wantNoLeader(key, a)
	w.reconnect()
	w.wantEverywhere(key, "on b and c")
}

func (m *machine) read(key core.Key) *core.Plan {
	m.Helper()
	plan := &core.Plan{Call: core.Call{Key: key}}
	m.do(plan, &plan.Call)
	return plan
}

// wantNoStaleRead has another machine take a write, of which m has not heard.
func (m *machine) wantNoStaleRead(key core.Key) {
	m.Helper()
	m.await("another leader", func() bool { return m.leader(key) != m })
	m.send(key, "new")
	if m.status(key).Leader != m.name {
		m.Fatalf("%s has learnt the truth too soon for this test", m.name)
	}
	if plan := m.read(key); plan.Status == wire.StatusOK {
		m.Errorf("%s says that the log ends at %d", m.name, plan.End)
	}
}

func TestADeposedLeaderServesNoStaleRead(t *testing.T) {
	w, key, a, b, c := three(t)
	a.read(key) // so it has a lease
	w.isolate("a")
	b.node.Disconnected("a")
	c.node.Disconnected("a")
	a.wantNoStaleRead(key)
}

func TestAPromiseOutlivesARestart(t *testing.T) {
	w, key, a, b, c := three(t)
	w.cut[link{"a", "c"}] = true
	a.read(key)
	w.isolate("a")
	b.kill()
	b.start()
	c.node.Disconnected("a")
	a.wantNoStaleRead(key)
}

func TestAHandOverThatWasCalledOffLeavesNoLease(t *testing.T) {
	w, key, a, b, _ := three(t)
	var late []byte
	w.tamper = func(_ link, message []byte) []byte {
		if consensus.Peek(message).Type == pb.MsgTimeoutNow {
			late = message
			return nil
		}
		return message
	}
	w.move("bac")
	w.await("the hand-over", func() bool { return late != nil })
	if status := a.read(key).Status; status != wire.StatusOK {
		t.Fatal(status)
	}
	w.isolate("a")
	b.node.Receive("a", late)
	a.wantNoStaleRead(key)
}
