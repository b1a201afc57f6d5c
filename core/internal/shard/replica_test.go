package shard_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// applied reads what a member has applied, whether or not it leads.
func (m *member) applied(key core.Key) []string {
	m.Helper()
	plan := &core.Plan{Call: core.Call{Key: key}, Passive: true}
	m.must(m.Do(plan, &plan.Call))
	messages, err := rig.Read(plan, core.Query{Count: math.MaxInt32, MaxBytes: math.MaxInt32})
	m.must(err)
	return rig.Payloads(messages)
}

func TestPollsSeeOnlyCommittedRecords(t *testing.T) {
	c := newCluster(t)
	leader, key, consumer := c.members[0], c.key, core.Consumer{ID: 1}
	watch := &core.Watch{Call: core.Call{Key: key}}
	leader.begin(watch, &watch.Call)
	first, second := leader.send(key, "a"), leader.sendUnsynced(key, "b")
	store := leader.store(key, consumer, 1, nil)
	leader.Pass(idleTime) // synced here, which commits nothing
	leader.want(unanswered, &first.Call, &second.Call, store, &watch.Call)
	leader.wantMessages(key)

	leader.commit(key, first.Result.Index)
	leader.want(wire.StatusOK, &first.Call, &watch.Call)
	leader.want(unanswered, &second.Call, store)
	leader.wantMessages(key, "a")
	leader.wantStored(key, consumer, core.Stored{})

	c.replicate(key, leader)
	leader.want(wire.StatusOK, &second.Call, store)
	leader.wantMessages(key, "a", "b")
	leader.wantStored(key, consumer, at(1))
}

func TestTheReplicatorHearsOfEachRecordAndEachSync(t *testing.T) {
	c := newCluster(t)
	leader, group := c.members[0], c.members[0].logs[c.key]
	leader.Executor.Hold(executor.Sync)
	leader.send(c.key, "a")
	leader.sendUnsynced(c.key, "b")
	var got []string
	for _, entry := range group.proposed {
		got = append(got, fmt.Sprint(entry.Index, entry.Term, entry.MustSync))
	}
	if want := []string{"1 2 true", "2 2 true", "3 2 false"}; !slices.Equal(got, want) || group.synced != 1 {
		t.Fatalf("proposed %q and synced to %d; want %q and 1", got, group.synced, want)
	}
	if leader.release(executor.Sync); group.synced != 2 {
		t.Errorf("synced to %d, want 2", group.synced)
	}
}

func TestOnlyALeaderThatHasAppliedItsFirstRecordServes(t *testing.T) {
	c := newCluster(t)
	next := c.members[1]
	next.want(wire.StatusNotPrimary, &next.send(c.key, "to a follower").Call)
	c.elect(c.key, next)
	plan := &core.Plan{Call: core.Call{Key: c.key}}
	soon := next.send(c.key, "too soon")
	next.want(unanswered, &soon.Call, next.begin(plan, &plan.Call))
	c.replicate(c.key, next)
	next.want(wire.StatusOK, &plan.Call)
	c.replicate(c.key, next)
	next.wantWritten(soon, 0)
}

func TestAPausedLeaderHoldsRequestsInOrder(t *testing.T) {
	c := newCluster(t)
	leader := c.members[0]
	pause := func(paused bool) { leader.with(c.key, func(log replication.Log) { log.Pause(paused) }) }
	pause(true)
	first, second := leader.send(c.key, "a"), leader.send(c.key, "b")
	c.replicate(c.key, leader)
	leader.want(unanswered, &first.Call, &second.Call)
	pause(false)
	c.replicate(c.key, leader)
	leader.wantMessages(c.key, "a", "b")

	pause(true)
	held := leader.send(c.key, "for the next leader")
	leader.with(c.key, replication.Log.Follow)
	leader.want(wire.StatusNotPrimary, &held.Call)
}

func TestAReadWaitsUntilItsLeaderIsConfirmed(t *testing.T) {
	c := newCluster(t)
	leader := c.members[0]
	var plans [3]core.Plan
	for i := range plans {
		plans[i].Key, leader.logs[c.key].round = c.key, uint64(1+i)
		leader.want(unanswered, leader.begin(&plans[i], &plans[i].Call))
	}
	leader.with(c.key, func(log replication.Log) { log.Confirm(2) })
	leader.want(wire.StatusOK, &plans[0].Call, &plans[1].Call)
	leader.want(unanswered, &plans[2].Call)
	leader.with(c.key, replication.Log.Follow)
	leader.want(wire.StatusNotPrimary, &plans[2].Call)
}

func TestTruncationRollsBackOffsetsAndDedup(t *testing.T) {
	consumer := core.Consumer{ID: 1}
	for name, interrupt := range interruptions {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			old, next, key := c.members[0], c.members[1], c.key
			old.send(key, "kept")
			old.store(key, consumer, 0, nil)
			c.replicate(key, old)

			large := strings.Repeat("x", 2<<10) // so that whole segments go too
			sendAll := func() []*core.Append {
				return []*core.Append{old.sendAs(rig.Receipt(1, 1), key, large), old.sendAs(producer(7, 0), key, "b", "c")}
			}
			lost, repeats := sendAll(), sendAll()
			store := old.store(key, consumer, 3, nil)
			c.elect(key, next)
			old.want(wire.StatusOutcomeUnknown, &lost[0].Call, &lost[1].Call, &repeats[0].Call, &repeats[1].Call, store)

			interrupt(old.node)
			c.replicate(catalogLog, old)
			c.replicate(key, next)
			next.send(key, "instead")
			c.replicate(key, next)
			interrupt(old.node)
			c.replicate(catalogLog, old)

			c.elect(key, old)
			c.replicate(key, old)
			old.wantMessages(key, "kept", "instead")
			old.wantStored(key, consumer, at(0))
			old.want(wire.StatusProducerUnknown, &old.sendAs(producer(7, 2), key, "d").Call)
			again := sendAll()
			c.replicate(key, old)
			old.wantWritten(again[0], 2)
			old.wantWritten(again[1], 3)
			old.wantMessages(key, "kept", "instead", large, "b", "c")
		})
	}
}

func TestFiveBatchesInFlightLandOnceAfterAFailover(t *testing.T) {
	payloads := []string{"a", "b", "c", "d", "e"}
	for shipped := range len(payloads) + 1 {
		c := newCluster(t)
		old, next, key := c.members[0], c.members[1], c.key
		sendAll := func(m *member) (sends []*core.Append) {
			for i, payload := range payloads {
				sends = append(sends, m.sendAs(producer(1, uint32(i)), key, payload))
			}
			return sends
		}
		sendAll(old)
		old.ship(key, next, 1+uint64(shipped))
		c.elect(key, next)
		c.replicate(key, next)
		retries := sendAll(next)
		c.replicate(key, next)
		for i, retry := range retries {
			next.wantOutcome(retry, uint64(i), i < shipped)
		}
		for _, m := range c.members {
			if got := m.applied(key); !slices.Equal(got, payloads) {
				t.Errorf("with %d shipped, a member has %q", shipped, got)
			}
		}
	}
}

func TestAFollowerRefusesWhatWouldHarmIt(t *testing.T) {
	c := newCluster(t)
	leader, follower := c.members[0], c.members[1]
	leader.send(c.key, "sound")
	leader.send(c.key, "later")
	entry, later := leader.logs[c.key].proposed[1], leader.logs[c.key].proposed[2]
	follower.with(c.key, func(log replication.Log) {
		for i := range entry.Data {
			garbled := entry
			garbled.Data = bytes.Clone(entry.Data)
			if garbled.Data[i] ^= 1; appendTo(log, garbled) == nil {
				t.Fatalf("it took an entry with byte %d changed", i)
			}
		}
		if appendTo(log, later) == nil {
			t.Error("it left a hole in its log")
		}
		if log.Truncate(0) == nil {
			t.Error("it dropped a committed record")
		}
		follower.must(appendTo(log, entry))
	})
}

func TestAPurgeLeavesAReplicatedWriteInDoubt(t *testing.T) {
	c := newCluster(t)
	leader := c.members[0]
	send := leader.send(c.key, "another leader may yet commit it")
	c.change(rig.Change{Verb: rig.Purge, Topic: 1})
	leader.want(wire.StatusOutcomeUnknown, &send.Call)
	leader.logs[c.key].log.Do(func() { t.Error("a closed log ran the replicator's code") })
	if !leader.logs[c.key].detached {
		t.Error("the replicator was not told")
	}
}

// Replicas lag, lose power and take over at random, under raft's rules.
func TestReplicasAgreeWhateverTheReplicatorDoes(t *testing.T) {
	for seed := range uint64(clusterSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := &randomCluster{cluster: newCluster(t), Rand: rand.New(rand.NewPCG(seed, 0))}
			r.leader = r.members[0]
			// A first segment with no message would be deleted, and the fake transfers no state.
			r.addClient()
			r.replicate(r.key, r.leader)
			for range 200 {
				r.step()
				r.check()
			}
			r.converge()
		})
	}
}

type randomCluster struct {
	*cluster
	*rand.Rand
	leader *member
	// committed is the last record that a majority has synced, and history the
	// longest run of messages that any member has applied.
	committed uint64
	history   []string
	// tries has the latest try of each client's one write.
	tries []*core.Append
}

func (r *randomCluster) addClient() {
	r.tries = append(r.tries, nil)
	r.try(len(r.tries) - 1)
}

func (r *randomCluster) try(client int) {
	r.tries[client] = r.leader.sendAs(rig.Receipt(byte(client), 1), r.key, fmt.Sprint(client))
}

func (r *randomCluster) step() {
	m := r.members[r.IntN(len(r.members))]
	switch n := r.IntN(20); {
	case n < 5:
		r.addClient()
	case n < 8:
		r.try(max(len(r.tries)-1-r.IntN(6), 0))
	case n < 9:
		r.leader.store(r.key, core.Consumer{ID: 1}, r.Uint64N(uint64(len(r.tries)+1)), nil)
	case n < 17:
		last, _ := r.leader.last(r.key)
		upTo := max(last-min(r.Uint64N(3), last), r.committed)
		r.leader.ship(r.key, m, upTo)
		if r.leader.term(r.key, upTo) == r.term && m != r.leader && m.logs[r.key].synced >= upTo {
			r.committed = upTo
		}
		m.commit(r.key, r.committed)
	case n < 19 && r.couldWin(m):
		r.leader = m
		r.elect(r.key, m)
	case m != r.leader:
		interruptions[[]string{"a clean stop", "a power cut", "an idle spell"}[r.IntN(3)]](m.node)
		r.replicate(catalogLog, m)
	}
}

// couldWin says whether another member would vote for m.
func (r *randomCluster) couldWin(m *member) bool {
	index, term := m.last(r.key)
	return slices.ContainsFunc(r.members, func(voter *member) bool {
		voterIndex, voterTerm := voter.last(r.key)
		return voter != m && (term > voterTerm || term == voterTerm && index >= voterIndex)
	})
}

func (r *randomCluster) check() {
	for i, m := range r.members {
		applied := m.applied(r.key)
		if shared := min(len(applied), len(r.history)); !slices.Equal(applied[:shared], r.history[:shared]) {
			m.Fatalf("member %d has applied %q, and another %q", i, applied, r.history)
		}
		if len(applied) > len(r.history) {
			r.history = applied
		}
	}
	for client, try := range r.tries {
		if try.Status == wire.StatusOK && slices.Index(r.history, fmt.Sprint(client)) != int(try.Result.Offset) {
			r.leader.Fatalf("client %d was given offset %d in %q", client, try.Result.Offset, r.history)
		}
	}
}

// converge has every client try once more, and compares what the members save.
func (r *randomCluster) converge() {
	r.replicate(r.key, r.leader)
	for client := range r.tries {
		r.try(client)
	}
	r.replicate(r.key, r.leader)
	for _, try := range r.tries {
		r.leader.want(wire.StatusOK, &try.Call)
	}
	if r.check(); len(r.history) != len(r.tries) {
		r.leader.Fatalf("%d clients wrote %q", len(r.tries), r.history)
	}
	var checkpoints [][]byte
	for _, m := range r.members {
		m.must(m.node.Close())
		checkpoint, err := vfs.ReadFile(m.disk, m.PartitionDir(r.key)+"/checkpoint", 1<<20)
		m.must(err)
		checkpoints = append(checkpoints, checkpoint)
	}
	if len(slices.CompactFunc(checkpoints, bytes.Equal)) != 1 {
		r.leader.Error("the members' checkpoints differ")
	}
}
