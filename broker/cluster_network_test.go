package broker_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func startCuttable(t *testing.T, names ...string) *clustertest.Cluster {
	t.Helper()
	c := clustertest.New(t, names...)
	c.Cuttable = true
	c.Start(names...)
	return c
}

// ledBy waits for a node to lead one of the topic's partitions, and returns that.
func (v visitor) ledBy(c *clustertest.Cluster, node string) (partition uint32) {
	v.T.Helper()
	native := dialNode(c, node, wire.V012, v.topic.Topic.Name)
	c.Await("node "+node+" to lead", func() bool {
		for partition = range v.describe().PartitionCount {
			if _, leader := native.route(partition); leader == node {
				return true
			}
		}
		return false
	})
	return partition
}

func wantRetriable(t *testing.T, what string, got wire.Status) {
	t.Helper()
	if got != wire.StatusNotAccepted && got != wire.StatusOutcomeUnknown {
		t.Errorf("%s: got %v, want a retriable status", what, got)
	}
}

func TestClusterForwardsPastALeaderThatHangs(t *testing.T) {
	t.Parallel()
	c := startCuttable(t, abc...)
	v, strandedWriter, strandedReader := dialNode(c, "b", wire.V011, "t").create(3), dialNode(c, "a", wire.V011, "t"), dialNode(c, "a", wire.V011, "t")
	v.awaitRest(c, 3)
	partition := v.ledBy(c, "a")

	// The leader has committed this send, and the forwarding node never hears so.
	trap, frame := c.TrapReply("unanswered"), v.Frame(wire.CommandSend, v.sending(partition, "unanswered"))
	v.Post(frame)
	c.Await("the leader's reply", trap.Sprung)
	heal := c.Cut("a")
	strandedWriter.Post(strandedWriter.Frame(wire.CommandSend, v.sending(partition, "stranded")))
	reply := v.Next()
	for reply.Outcome == wire.StatusOutcomeUnknown {
		reply = v.Exchange(frame)
	}
	var sent wire.Sent
	v.Decode(reply, &sent)
	wantSame(t, "its offset", sent[0].BaseOffset, 0)
	v.send(partition, "next")

	stale := strandedReader.Call(wire.CommandPoll, &wire.Poll{OffsetRef: v.place(reader, partition), Strategy: wire.Strategy{Kind: wire.FromFirst}, Count: 9})
	wantSame(t, "a poll of the deposed leader", stale.Outcome, wire.StatusNotAccepted)
	wantRetriable(t, "a send to it", strandedWriter.Next().Outcome)
	heal()
	v.awaitRest(c, 3)
	wantSame(t, "messages", strandedReader.all(partition), []string{"unanswered", "next"})
}

func TestClusterKeepsAForwardedSendOutOfARecreatedTopic(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, abc...)
	admin, v := dialNode(c, "c", wire.V011, "t").create(3, "replication_factor=1"), dialNode(c, "b", wire.V011, "t")
	for name, renew := range map[string]func(){
		"purge": func() { admin.must(wire.CommandPurgeTopic, &v.topic) },
		"delete and create": func() {
			admin.must(wire.CommandDeleteTopic, &v.topic)
			admin.create(3, "replication_factor=1")
		},
	} {
		partition := admin.ledBy(c, "a")
		trap := c.TrapCall("late")
		v.Post(v.Frame(wire.CommandSend, v.sending(partition, "late")))
		c.Await("the forwarded send", trap.Sprung)
		renew()
		admin.send(partition, "new")
		trap.Release()
		wantRetriable(t, "a send that was under way during a "+name, v.Next().Outcome)
		wantSame(t, "messages after a "+name, v.all(partition), []string{"new"})
	}
}

func TestClusterStoresAKeyedSendOnceThoughAResizeOvertakesIt(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, abc...)
	first, again := dialNode(c, "b", wire.V012, "t").create(3, "replication_factor=1"), dialNode(c, "c", wire.V012, "t")
	partition, key := first.ledBy(c, "a"), "key"
	for wire.PartitionOfKey([]byte(key), 3) != partition || wire.PartitionOfKey([]byte(key), 4) == partition {
		key += "y"
	}
	send := &wire.KeyedSend{Key: key, Send: *first.sending(0, "delayed")}
	send.Partitioning = wire.Partitioning{Kind: wire.PartitionBalanced}
	trap := c.TrapCall("delayed")
	first.Post(first.Frame(wire.CommandKeyedSend, send))
	c.Await("the forwarded send", trap.Sprung)
	again.must(wire.CommandCreatePartitions, &wire.Resize{TopicRef: again.topic, Count: 1})
	again.must(wire.CommandKeyedSend, send)
	trap.Release()
	wantRetriable(t, "the overtaken send", first.Next().Outcome)
	first.must(wire.CommandKeyedSend, send)
	wantSame(t, "copies", first.describe().Messages, 1)
}

func TestClusterDoesNotConfirmAPurgeThatAReplicaCouldOutlive(t *testing.T) {
	t.Parallel()
	c := startCuttable(t, abc...)
	v, stranded := dialNode(c, "b", wire.V011, "t").create(3, "replication_factor=1"), dialNode(c, "a", wire.V011, "t")
	replicated := dialNode(c, "b", wire.V011, "replicated").create(1)
	partition := v.ledBy(c, "a")
	heal := c.Cut("a")
	c.Await("the loss to be seen", func() bool {
		status := v.cluster()
		return !status.Nodes[0].Up && status.Leader != "" && status.Leader != "a"
	})
	replicated.must(wire.CommandPurgeTopic, &replicated.topic)

	purge := v.Frame(wire.CommandPurgeTopic, &v.topic)
	for range 2 {
		wantSame(t, "a purge that the only replica has not heard of", v.Exchange(purge).Outcome, wire.StatusOutcomeUnknown)
		stranded.send(partition, "old") // which is why
	}
	others := (partition + 1) % 3
	v.send(others, "new")
	heal()
	c.Await("the purge to be confirmed", func() bool { return v.Exchange(purge).Outcome == wire.StatusOK })
	wantSame(t, "the old messages", stranded.all(partition), nil)
	wantSame(t, "the new ones, as a repeat purges nothing", stranded.all(others), []string{"new"})
}

func TestClusterWithoutAMajorityRefusesWritesAndSaysWhy(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, abc...)
	admin := dialNode(c, "a", wire.V012, "t").create(1)
	admin.must(wire.CommandCreateUser, &wire.CreateUser{Name: "guest", Password: "no-rights", Status: wire.UserActive})
	route, _ := admin.route(0)
	type attempt struct {
		visitor
		frame []byte
	}
	var attempts []attempt
	for _, dialect := range []wire.Dialect{wire.V011, wire.V012} {
		for command, body := range map[wire.Command]wire.Body{
			wire.CommandSend:         admin.sending(0, "refused"),
			wire.CommandStoreOffset:  &wire.StoreOffset{OffsetRef: admin.place(reader, 0)},
			wire.CommandCreateStream: &wire.CreateStream{Name: "refused"},
		} {
			v := dialNode(c, "a", dialect, "t")
			v.Fence.Incarnation = route.Incarnation
			attempts = append(attempts, attempt{v, v.Frame(command, body)})
		}
	}
	c.Kill("b", "c")

	statusAs := func(user, password string) (wire.ClusterStatus, error) {
		asker, err := client.New(client.Seeds(c.Addr("b", "tcp"), c.Addr("a", "tcp")), client.Credentials(user, password))
		if err != nil {
			t.Fatal(err)
		}
		defer asker.Close()
		return asker.ClusterStatus(t.Context())
	}
	c.Await("a status with no leader, and two nodes down", func() bool {
		status, err := statusAs(clustertest.Username, clustertest.Password)
		if err != nil {
			t.Fatal(err)
		}
		return slices.Contains(status.Problems, "the catalog has no leader") && status.Leaderless == 1 && !status.Nodes[1].Up && !status.Nodes[2].Up
	})
	for _, a := range attempts {
		a.Post(a.frame)
	}
	_, err := statusAs(clustertest.Username, "wrong-password")
	wantSame(t, "a status with a wrong password", errors.Is(err, wire.StatusInvalidCredentials), true)
	_, err = statusAs("guest", "no-rights")
	wantSame(t, "a status without the right", errors.Is(err, wire.StatusUnauthorized), true)
	for _, a := range attempts {
		wantSame(t, "a write", a.Next().Outcome, wire.StatusNotAccepted)
	}

	c.Start("b", "c")
	v := dialNode(c, "a", wire.V011, "t")
	wantSame(t, "messages", v.all(0), nil)
	v.must(wire.CommandCreateStream, &wire.CreateStream{Name: "refused"})
}
