package consensus_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/memfs"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// wantNoLeader lets a long time pass, in which none of the machines may lead.
func (w *world) wantNoLeader(key core.Key, machines ...*machine) {
	w.Helper()
	for range 300 {
		w.pass(100 * time.Millisecond)
		if slices.ContainsFunc(machines, func(m *machine) bool { return m.status(key).Leader == m.name }) {
			w.Fatalf("there is a leader:\n%s", w.describe())
		}
	}
}

func TestNoLeaderIsElectedOverLostRecords(t *testing.T) {
	for name, lose := range map[string]func(*machine, core.Key){
		"a power cut": func(m *machine, _ core.Key) { m.cutPower(nil) },
		"a wipe":      func(m *machine, _ core.Key) { m.wipe() },
		"a lost directory": func(m *machine, key core.Key) {
			m.kill()
			m.must(m.disk.Remove(dirOf(key)))
		},
		"a power cut and damaged votes": func(m *machine, _ core.Key) {
			m.cutPower(nil)
			m.rewrite(dataDir+"/cluster/votes", func(b []byte) []byte { return b[:len(b)-1] })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, key, a, b, c := three(t)
			w.isolate("c")
			b.noSyncs = true
			send := once(key, "on a and b", false)
			w.onLeader(send, &send.Call)
			lose(b, key)
			w.reconnect()
			w.isolate("a")
			b.noSyncs = false
			b.start()
			w.wantNoLeader(key, b, c)
			if a.status(key).Leader != "" {
				t.Error("a still believes that it leads")
			}
			w.reconnect()
			w.wantEverywhere(key, "on a and b")
		})
	}
}

// An old copy with room is as long as the log was, and its zeros are damage.
func TestALogThatIsPutBackWithItsRoomLosesNothing(t *testing.T) {
	for name, stop := range map[string]func(*machine){"killed": (*machine).kill, "stopped": (*machine).stop} {
		t.Run(name, func(t *testing.T) {
			w, key, a, _, _ := three(t)
			w.send(key, "first")
			w.settle()
			path := a.segments(key)[0]
			earlier, err := vfs.ReadFile(a.disk, path, 1<<20)
			if a.must(err); len(rig.Records(earlier)) == len(earlier) {
				t.Fatal("the copy has no room")
			}
			w.isolate("c")
			w.send(key, "second")
			w.pass(2 * time.Second)
			stop(a)
			a.rewrite(path, func([]byte) []byte { return earlier })
			w.reconnect()
			w.isolate("b")
			a.start()
			w.pass(30 * time.Second)
			w.reconnect()
			w.wantEverywhere(key, "first", "second")
		})
	}
}

func TestAShortenedLogRefillsBeforeItVotes(t *testing.T) {
	for name, stop := range map[string]func(*machine){"killed": (*machine).kill, "stopped": (*machine).stop} {
		t.Run(name, func(t *testing.T) {
			w, key, a, b, c := three(t)
			w.send(key, "first")
			w.settle()
			path := a.segments(key)[0]
			var earlier []byte
			a.rewrite(path, func(b []byte) []byte { earlier = rig.Records(b); return b })
			w.isolate("c")
			w.send(key, "second")
			w.pass(2 * time.Second)
			stop(a)
			a.rewrite(path, func([]byte) []byte { return earlier })
			w.reconnect()
			w.isolate("b")
			a.start()
			w.wantNoLeader(key, a, c)
			w.reconnect()
			w.wantEverywhere(key, "first", "second")
			if names, _ := b.disk.List(dataDir + "/damaged"); names != nil {
				t.Errorf("b has set aside %v", names)
			}
		})
	}
}

// Nothing on the follower tells of this loss, and raft would panic at the next heartbeat.
func TestAFollowerThatLostItsLastSecondLearnsItFromTheLeader(t *testing.T) {
	w, key, _, b, _ := three(t)
	earlier := b.disk.Kill()
	w.send(key, "x")
	w.settle()
	b.kill()
	b.disk = earlier
	b.start()
	w.wantEverywhere(key, "x")
}

func TestPowerCutsKeepEveryPersistedWrite(t *testing.T) {
	w, key, a, b, c := three(t)
	payloads := numbered("", 30)
	w.send(key, payloads[:10]...)
	b.pausedUntil = w.clock.Now().Add(2 * time.Second)
	w.send(key, payloads[10:20]...)
	a.cutPower(w.disks)
	a.start()
	w.send(key, payloads[20:]...)
	c.pausedUntil = w.clock.Now().Add(time.Second)
	for _, m := range w.machines {
		m.cutPower(nil)
	}
	// A majority is enough, as none had acknowledged anything unsynced.
	b.start()
	c.start()
	w.send(key, "later")
	a.start()
	w.wantEverywhere(key, append(payloads, "later")...)
	w.wantEqualReplicas()
}

func TestAfterAPowerCutEverywhereTheMostCompleteLogLeads(t *testing.T) {
	w, key, a, b, c := three(t)
	a.noSyncs, b.noSyncs = true, true
	send := once(key, "synced only on c", false)
	w.onLeader(send, &send.Call)
	w.pass(2 * time.Second)
	for _, m := range w.machines {
		m.cutPower(nil)
		m.noSyncs = false
	}
	a.start()
	b.start()
	w.wantNoLeader(key, a, b)
	if problem := a.status(key).Problem; problem != "waits to hear from c" {
		t.Errorf("the problem is %q", problem)
	}
	c.start()
	w.wantEverywhere(key, "synced only on c")
}

func TestALogThatEveryReplicaLostStaysDown(t *testing.T) {
	w, key, a, b, c := three(t)
	w.send(key, "x")
	w.pass(2 * time.Second)
	for _, m := range w.machines {
		m.kill()
		w.must(m.disk.Remove(dirOf(key)))
	}
	for _, m := range w.machines {
		m.start()
	}
	w.wantNoLeader(key, a, b, c)
	if problem := a.status(key).Problem; !strings.Contains(problem, "no replica has all the records") {
		t.Errorf("the problem is %q", problem)
	}
	w.commit(command{Topic: 1, Purge: true})
	w.wantEverywhere(w.key(1))
}

func TestAFirstStartWaitsForEveryNode(t *testing.T) {
	w := newWorld(t, 1, 3)
	w.isolate("c")
	w.wantNoLeader(catalogLog, w.machines...)
	w.reconnect()
	w.settle()
}

func TestAFollowerRefusesACorruptedMessage(t *testing.T) {
	w, key, _, b, _ := three(t)
	w.tamper = func(l link, message []byte) []byte {
		if i := bytes.Index(message, []byte("sound")); i >= 0 && l.to == "b" {
			message[i] ^= 1
		}
		return message
	}
	w.send(key, "sound")
	if w.pass(time.Second); b.node.Counters().Refused == 0 || b.glance(key).End != 0 {
		t.Fatalf("b took it:\n%s", w.describe())
	}
	w.reconnect()
	w.wantEverywhere(key, "sound")
}

func TestDamageIsMendedFromAPeer(t *testing.T) {
	for name, harm := range map[string]func(m *machine, path string){
		"a flipped bit":     func(m *machine, path string) { m.rewrite(path, func(b []byte) []byte { b[len(b)-9] ^= 1; return b }) },
		"a missing segment": func(m *machine, path string) { m.must(m.disk.Remove(path)) },
	} {
		t.Run(name, func(t *testing.T) {
			w, key, a, b, _ := three(t)
			payloads := numbered("", 20)
			w.send(key, payloads...)
			// b is the first that a asks, and has the same damage.
			for _, m := range []*machine{a, b} {
				m.stop()
				harm(m, m.segments(key)[1])
				m.start()
				w.settle()
			}
			for _, m := range []*machine{a, b} {
				_, err := m.applied(key)
				if damage, is := errors.AsType[*core.Damage](err); is {
					mend := &core.Mend{Call: core.Call{Key: key}, Damage: damage}
					if m.do(mend, &mend.Call); mend.Status != wire.StatusOK {
						t.Fatal(mend.Status)
					}
				}
				w.await("the mend", func() bool { return m.node.Counters().Mends > 0 })
			}
			if w.wantEverywhere(key, payloads...); a.node.Counters().Transfers != 0 {
				t.Error("a was copied whole")
			}
			w.wantEqualReplicas()
		})
	}
}

func TestALeaderMendsWhatItCannotSend(t *testing.T) {
	w, key, a, _, c := three(t)
	c.kill()
	payloads := numbered("", 20)
	w.send(key, payloads...)
	content, err := a.disk.Open(a.segments(key)[1])
	w.must(err)
	_, err = content.WriteAt([]byte("?"), 700)
	w.must(errors.Join(err, content.Close()))
	c.start()
	w.wantEverywhere(key, payloads...)
}

func TestAStateTransferThatFailsIsMadeAgain(t *testing.T) {
	for step, interrupted := 0, true; interrupted; step += 3 {
		w, key, _, _, c := three(t)
		payloads := numbered("", 24)
		// c has records and a dedup slice of its own for the transfer to replace.
		w.send(key, payloads[:4]...)
		w.settle()
		c.stop()
		w.send(key, payloads[4:]...)
		w.onLeader(trimBelow(key, 12))
		w.pass(time.Second)
		c.start()
		left := step
		interrupted = false
		c.disk.SetFault(func(op memfs.Op) error {
			if strings.Contains(op.Path, "incoming") {
				if left--; left == -1 {
					interrupted = true
					if step%2 == 0 {
						w.clock.AfterFunc(0, func() { c.cutPower(w.disks); c.start() })
					}
					return errDisk
				}
			}
			return nil
		})
		w.wantEverywhere(key, payloads[12:]...)
		// Its dedup slice came too.
		w.commit(command{Topic: 1, Move: []string{"c", "a", "b"}})
		w.settle()
		for _, offset := range []uint64{0, 4} {
			repeat := once(key, payloads[offset], true)
			if c.do(repeat, &repeat.Call); !repeat.Repeat || repeat.Result.Offset != offset {
				t.Fatalf("step %d: c does not know a repeat of offset %d: %v", step, offset, repeat.Status)
			}
		}
		if w.wantEqualReplicas(); w.counted.Transfers == 0 {
			t.Fatalf("step %d: there was no transfer", step)
		}
	}
}

func TestAReplicaThatFailsToSwapInATransferIsEmptyUntilTheNext(t *testing.T) {
	w, key, _, _, c := three(t)
	payloads := numbered("", 24)
	w.send(key, payloads[:4]...)
	w.settle()
	c.stop()
	w.send(key, payloads[4:]...)
	w.onLeader(trimBelow(key, 12))
	w.pass(time.Second)
	c.start()
	// By this step the old log has been moved aside.
	swaps := 0
	c.disk.SetFault(func(op memfs.Op) error {
		if op.Kind == memfs.Rename && op.Path == dirOf(key) {
			swaps++
			return errDisk
		}
		return nil
	})
	w.await("c to be empty", func() bool {
		plan := c.glance(key)
		return swaps > 0 && plan.Status == wire.StatusOK && plan.End == 0
	})
	w.await("another try", func() bool { return swaps > 1 })
	c.disk.SetFault(nil)
	w.wantEverywhere(key, payloads[12:]...)
	w.wantEqualReplicas()
}

func trimBelow(key core.Key, offset uint64) (core.Request, *core.Call) {
	trim := &core.Trim{Write: rig.Write(key), Below: offset}
	return trim, &trim.Call
}

func TestAWipedNodeGetsACatalogWhoseLogIsTrimmed(t *testing.T) {
	w, key, _, _, c := three(t)
	w.send(key, "x")
	for range 3 {
		roll := &core.Trim{Write: rig.Write(catalogLog), Roll: true}
		w.onLeader(roll, &roll.Call)
		w.commit(command{Roster: w.names()})
	}
	w.pass(time.Second)
	c.wipe()
	c.start()
	if w.wantEverywhere(key, "x"); c.node.Counters().Transfers == 0 {
		t.Error("there was no transfer")
	}
	w.wantEqualReplicas()
}

func TestStateTransfersThatWaitTheirTurnFollowEachOtherClosely(t *testing.T) {
	w, _, _, _, c := three(t)
	const topics = 40
	c.kill()
	for id := uint32(2); id < 2+topics; id++ {
		w.commit(command{Topic: id, Create: w.names()})
		w.send(w.key(id), numbered("", 7)...)
		w.onLeader(trimBelow(w.key(id), 7))
	}
	w.pass(time.Second)
	c.start()
	if took := w.await("the transfers", func() bool { return c.node.Counters().Transfers == topics }); took > 2*time.Second {
		t.Errorf("they took %v of the simulated clock", took)
	}
	w.settle()
}
