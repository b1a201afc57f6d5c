package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/internal/options"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type replica struct {
	*Catalog
	t *testing.T
}

func (r replica) do(command Command) Outcome {
	r.t.Helper()
	if err := r.Apply(r.Position()+1, 1, command.Encode()); err != nil || r.LastOutcome().Err() != nil {
		r.t.Fatalf("%s: %v, %v", command.Encode(), err, r.LastOutcome().Err())
	}
	return r.LastOutcome()
}

func nodeNumber(i int) *Node {
	return &Node{Name: fmt.Sprint("n", i), Replica: uint8(i), Host: "host", Ports: map[string]uint16{"peer": uint16(i + 1)}}
}

func founded(t *testing.T, nodes int) replica {
	r, found := replica{NewReplica("n0"), t}, &Found{ID: "id", Level: 1}
	for i := range nodes {
		found.Nodes = append(found.Nodes, *nodeNumber(i))
	}
	r.do(Command{Found: found})
	r.do(Command{CreateStream: &CreateStream{Name: "s"}})
	return r
}

func (r replica) addTopic(partitions uint32, factor int) *Topic {
	created := r.do(Command{CreateTopic: &CreateTopic{
		Target: r.View().Streams.ByID(0).Target(), Name: fmt.Sprint("t", r.Position()), Partitions: partitions,
		Options: options.Values{"replication_factor": {Number: uint64(factor)}},
	}})
	return r.View().Streams.ByID(0).Topics.ByID(uint32(created.ID))
}

func (r replica) wantEven(when string, factor, within int) {
	r.t.Helper()
	replicas, leads := map[string]int{}, map[string]int{}
	active := r.View().Roster.Names(Active)
	for _, node := range active {
		replicas[node], leads[node] = 0, 0
	}
	for key, placement := range r.View().Placements() {
		if len(slices.Compact(slices.Sorted(slices.Values(placement.Replicas)))) != factor || len(without(placement.Replicas, active...)) > 0 {
			r.t.Fatalf("%s: %v is on %v", when, key, placement.Replicas)
		}
		leads[placement.Replicas[0]]++
		for _, node := range placement.Replicas {
			replicas[node]++
		}
	}
	for _, counts := range []map[string]int{replicas, leads} {
		if values := slices.Collect(maps.Values(counts)); slices.Max(values)-slices.Min(values) > within {
			r.t.Errorf("%s, with %d nodes and factor %d: replicas %v, leaders %v", when, len(active), factor, replicas, leads)
		}
	}
}

func TestPlacementStaysEven(t *testing.T) {
	for nodes := 1; nodes <= 7; nodes++ {
		for factor := 1; factor <= min(nodes, 4); factor++ {
			r := founded(t, nodes)
			for _, partitions := range []uint32{1, 1, 1, 1, 1, 7, 2, 30, 1} {
				r.addTopic(partitions, factor)
				r.wantEven("after a creation", factor, 2)
			}
			added := nodeNumber(nodes)
			r.do(Command{ChangeNodes: &ChangeNodes{Add: added}})
			r.do(Command{Advance: &Advance{Name: added.Name, From: Joining}})
			r.wantEven("after an addition", factor, 2)
			r.do(Command{ChangeNodes: &ChangeNodes{Remove: "n0"}})
			r.wantEven("after a removal", factor, 2)
		}
	}
}

func TestAMoveKeepsTheOldReplicaUntilItSettles(t *testing.T) {
	r := founded(t, 4)
	key := r.addTopic(1, 3).Key(0)
	first := r.View().PlacementOf(key)
	for reason, down := range map[string][]string{"has no majority up": {"n0", "n1"}, "which is no majority": {"n1", "n3"}} {
		if err := (&ChangeNodes{Remove: "n0", Down: down}).Check(r.View()); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("with %v down: got %v, want %q", down, err, reason)
		}
	}
	r.do(Command{ChangeNodes: &ChangeNodes{Remove: "n0"}})
	r.do(Command{Settle: []Settlement{{Tombstone(key), first.Replicas}}})
	moving := r.View().PlacementOf(key)
	if r.Assignment().Incarnation(key) == 0 || !slices.Equal(moving.Founders, first.Replicas) {
		t.Fatalf("after a stale settlement: %+v", moving)
	}
	r.do(Command{Settle: []Settlement{{Tombstone(key), moving.Replicas}}})
	if r.Assignment().Incarnation(key) != 0 || r.View().Incarnation(key) == 0 {
		t.Errorf("after settling: %+v", r.View().PlacementOf(key))
	}
	buried := *r.do(Command{Purge: new(r.View().Streams.ByID(0).Target())}).Buried
	if len(buried) != 1 || !buried[0].MetWithout([]string{"n0", "n1"}) || buried[0].MetWithout([]string{"n1", "n2"}) {
		t.Errorf("a purge must reach %+v", buried)
	}
}

func TestRestoreReachesThoseWhoUseTheCatalog(t *testing.T) {
	ahead, behind := founded(t, 3), founded(t, 3)
	var kept, ended uint64
	for _, r := range []replica{ahead, behind} {
		kept, ended = r.do(Command{Login: &Login{Auth: "m"}}).ID, r.do(Command{Login: &Login{Auth: "m"}}).ID
		topic := r.addTopic(1, 3)
		r.do(Command{CreateGroup: &CreateGroup{Target: topic.Target, Name: "g"}})
		r.do(Command{Join: &Membership{GroupTarget{topic.Target, 0}, kept}})
	}
	ahead.do(Command{EndSessions: &EndSessions{Numbers: []uint64{ended}}})
	ahead.do(Command{WriteState: &WriteState{Module: "m", Refresh: []Principal{{Name: "renamed"}}}})

	stays, goes, group := behind.Session(kept), behind.Session(ended), behind.View().Streams.ByID(0).Topics.ByID(0).Groups[0]
	signals := []<-chan struct{}{group.Superseded(), behind.Changed(), behind.WatchState(t.Context(), "m")}
	if err := behind.Restore(ahead.Position(), ahead.Snapshot()); err != nil {
		t.Fatal(err)
	}
	for i, signal := range signals {
		select {
		case <-signal:
		default:
			t.Errorf("waiter %d was not woken", i)
		}
	}
	if behind.Session(kept) != stays || stays.Principal().Name != "renamed" || len(behind.GroupsOf(stays)) != 1 || goes.Ended() != wire.EvictNoSession {
		t.Errorf("the sessions are %+v and %+v", stays, goes)
	}
	if !slices.Equal(behind.Snapshot(), ahead.Snapshot()) {
		t.Error("the snapshots differ")
	}
}

func TestASingleNodeStoresNothingOfACluster(t *testing.T) {
	r := replica{New(), t}
	r.do(Command{CreateStream: &CreateStream{Name: "s"}})
	r.addTopic(1, 1)
	r.do(Command{Purge: new(r.View().Streams.ByID(0).Target())})
	r.do(Command{Login: &Login{Auth: "m"}})
	for _, key := range []string{`"position"`, `"roster"`, `"placement"`, `"node"`} {
		if strings.Contains(string(r.Snapshot()), key) {
			t.Errorf("the snapshot has %s", key)
		}
	}
}

func TestANewPartitionHasAMajorityOnNodesThatAreUp(t *testing.T) {
	down := []string{"n0", "n3"}
	for factor := 1; factor <= 5; factor++ {
		r := founded(t, 5)
		r.do(Command{CreateTopic: &CreateTopic{
			Target: r.View().Streams.ByID(0).Target(), Name: "t", Partitions: 10, Down: down,
			Options: options.Values{"replication_factor": {Number: uint64(factor)}},
		}})
		r.do(Command{Resize: &Resize{Target: r.View().Streams.ByID(0).Topics.ByID(0).Target, By: 10, Down: down}})
		for _, placement := range r.View().Placements() {
			if len(placement.Replicas) != factor || !placement.quorum().MetWithout(down) {
				t.Errorf("factor %d: a partition is on %v", factor, placement.Replicas)
			}
		}
	}
}

func TestARemovalIsRefusedIfItCouldNotBeCommitted(t *testing.T) {
	r := founded(t, 5)
	r.addTopic(10, 3)
	for cause, down := range map[string][]string{"which is no majority": {"n1", "n2"}, "so it cannot move": {"n0", "n1"}} {
		if err := (&ChangeNodes{Remove: "n0", Down: down}).Check(r.View()); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("with %v down: got %v, want %q in it", down, err, cause)
		}
	}
}
