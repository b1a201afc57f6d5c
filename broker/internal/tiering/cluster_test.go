package tiering_test

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestInAClusterTheLeaderUploadsAndEveryNodeAnswers(t *testing.T) {
	const segments = 3
	n := startNodes(t, "a", "b", "c", "d")
	n.create(1)
	leader, others := n.leader()
	n.send(segments*perSegment + perBatch)
	followers := slices.DeleteFunc(slices.Clone(others), func(node string) bool { return len(n.files(node)) == 0 })
	n.awaitCounts(1, segments, append(followers, leader)...)
	if puts := n.store.count("put"); len(followers) != 2 || puts != segments || n.metric(leader, "uploads_total") != segments {
		t.Errorf("there were %d puts, and the followers are %v", puts, followers)
	}

	times := n.expectAll()
	_, err := n.admin.CreateGroup(t.Context(), "s", "t", "g")
	must(t, err)
	for i, node := range n.Running() {
		f := &fixture{t: t, Peer: n.Peer(node, wire.V012)}
		details, local, remote := f.describe()
		if perLocal := uint64(segments * perSegment / perBatch); local == 0 || remote != perLocal*local || details.Bytes != local+remote {
			t.Errorf("node %s says that %d bytes are local and %d remote, of %d", node, local, remote, details.Bytes)
		}
		var lag wire.GroupLag
		want := (5*i + 2) * perBatch
		f.Do(wire.CommandResetGroup, &wire.ResetGroup{
			GroupRef: wire.GroupRef{TopicRef: theTopic, Group: wire.Identifier{Name: "g"}}, To: wire.ResetToTime, Time: times[want],
		}, &lag)
		if lag.Partitions[0].Next != uint64(want) {
			t.Errorf("on node %s, a reset to the time of offset %d gave %+v", node, want, lag.Partitions)
		}
		f.Peer = n.Peer(node, wire.V011)
		f.expect(at(perSegment-1), perSegment-1, perSegment)
	}
}

func TestAWipedReplicaFetchesOnlyTheTailAndThenLeads(t *testing.T) {
	n := startNodes(t, "a", "b", "c")
	n.create(1)
	n.send(3*perSegment + perBatch)
	n.awaitCounts(1, 3, "a", "b", "c")
	wiped, _ := n.leader()
	n.Kill(wiped)
	must(t, os.RemoveAll(filepath.Join(n.Dir, wiped)))

	// It could drop no file now, so it never has more than it was sent.
	n.store.setFault(failing())
	n.Start(wiped)
	n.Await("it to be given the lead again", func() bool {
		leader, _ := n.leader()
		return leader == wiped
	})
	if files := n.files(wiped); len(files) != 1 {
		t.Errorf("it has %q", files)
	}
	n.store.setFault(nil)
	if n.expectAll(); n.metric(wiped, "cold_reads_total") == 0 {
		t.Error("it served no cold read")
	}
	n.send(perSegment)
	n.awaitCounts(1, 4, "a", "b", "c")
}

func TestRemoteRangesJoinWhenLeadershipMovesMidUpload(t *testing.T) {
	const segments = 5
	n := startNodes(t, "a", "b", "c")
	n.create(3)
	preferred := n.chooseLedElsewhere()
	n.send(perSegment + perBatch)
	n.awaitCounts(1, 1, "a", "b", "c")

	// The first stand-in's objects land only after it has been deposed, and after
	// its successor has tidied up.
	n.Kill(preferred)
	standIn, _ := n.leader()
	begun, late := make(chan struct{}, segments), make(chan struct{})
	land := sync.OnceFunc(func() { close(late) })
	defer land()
	var tidied atomic.Bool
	n.store.setFault(func(ctx context.Context, op, key string) error {
		switch {
		case op == "read" && nodeIn(ctx) == standIn:
			begun <- struct{}{}
			<-late
		case op == "listed" && nodeIn(ctx) == preferred && strings.Count(key, "/") == 2 && len(n.store.keys()) == segments:
			tidied.Store(true)
		}
		return nil
	})
	n.send((segments - 1) * perSegment)
	n.Await("an upload", func() bool { return len(begun) > 0 })
	n.Start(preferred)
	n.awaitCounts(1, segments, "a", "b", "c")
	n.Await("a listing", tidied.Load)
	stored := n.store.count("stored")
	land()
	n.Await("the late objects", func() bool { return n.store.count("stored") == stored+len(begun) })
	n.awaitCounts(1, segments)

	for i, key := range n.store.keys() {
		if !strings.HasPrefix(path.Base(key), fmt.Sprintf("%020d-", i*perSegment)) {
			t.Errorf("object %d is %s", i, key)
		}
	}
	n.expectAll()
}

func TestRemovalsReachTheStoreWithANodeDown(t *testing.T) {
	cases := map[string]struct {
		replicas string
		command  wire.Command
		want     wire.Status
	}{
		"purge":                         {"3", wire.CommandPurgeTopic, wire.StatusOK},
		"deletion, of its only replica": {"1", wire.CommandDeleteTopic, wire.StatusOutcomeUnknown},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			n := startNodes(t, "a", "b", "c")
			n.create(3, "replication_factor="+c.replicas)
			leader := n.chooseLedElsewhere()
			n.send(perSegment + perBatch)
			n.Await("an upload", func() bool { return n.metric(leader, "uploads_total") == 1 })
			n.Await("a sweep that has seen the topic", func() bool { return n.metric(catalogLeader, "local_bytes") > 0 })
			n.Kill(leader)
			n.Peer(catalogLeader, wire.V012).Expect(c.want, c.command, &theTopic)
			n.awaitCounts(0, 0)
		})
	}
}

func TestANewLeaderDeletesWhatTheLastOneTrimmed(t *testing.T) {
	n := startNodes(t, "a", "b", "c")
	n.create(3)
	leader := n.chooseLedElsewhere()
	n.send(perSegment + perBatch)
	n.Await("an upload", func() bool { return n.metric(leader, "uploads_total") == 1 })
	n.store.setFault(failing("delete"))
	must(t, n.admin.DeleteSegments(t.Context(), "s", "t", n.partition, 1))
	n.Kill(leader)
	n.store.setFault(nil)
	n.awaitCounts(0, 0)
}

// Otherwise a busy leader would drop, again and again, what the replica is about to ask for.
func TestALeaderKeepsTheFilesThatAReplicaLacks(t *testing.T) {
	n := startNodes(t, "a", "b", "c", "d")
	n.create(1)
	n.send(perSegment + perBatch)
	leader, others := n.leader()
	slices.SortFunc(others, func(a, b string) int { return len(n.files(a)) - len(n.files(b)) })
	joiner, stayer, leaver := others[0], others[1], others[2]
	n.awaitCounts(1, 1, leader, stayer, leaver)

	// A file in the place of this directory keeps a state transfer from ending.
	obstacle := filepath.Join(n.Dir, joiner, "incoming")
	must(t, os.RemoveAll(obstacle))
	must(t, os.WriteFile(obstacle, nil, 0o600))
	must(t, n.admin.ChangeCluster(t.Context(), wire.ClusterChange{Remove: leaver}))
	n.Await("a state transfer", func() bool {
		for name, value := range n.Broker(joiner).Status().Metrics {
			if strings.Contains(name, "refused_messages_total") {
				return value > 0
			}
		}
		return false
	})
	// By the time that the follower has dropped the second, the leader has long had the first to drop.
	for objects := 2; objects <= 3; objects++ {
		n.send(perSegment)
		n.awaitCounts(1, objects, stayer)
	}
	if files := n.files(leader); len(files) != 3 {
		t.Errorf("the leader has %q", files)
	}

	must(t, os.Remove(obstacle))
	n.awaitCounts(1, 3, leader, stayer, joiner)
	n.expectAll()
}

func TestASegmentThatAnUploadFindsDamagedIsMended(t *testing.T) {
	n := startNodes(t, "a", "b", "c")
	n.create(1, "tiering=false")
	n.send(2*perSegment + perBatch)
	n.awaitCounts(3, 0, "a", "b", "c")
	leader, _ := n.leader()
	file, err := os.OpenFile(n.files(leader)[0], os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt([]byte("damage"), 500_000)
	must(t, err)
	must(t, file.Close())

	must(t, n.admin.UpdateTopic(t.Context(), "s", "t", map[string]string{"tiering": "true"}))
	n.awaitCounts(1, 2, "a", "b", "c")
	n.expectAll()
}
