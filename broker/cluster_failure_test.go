package broker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/replication"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/sim/future"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/plugins/cluster"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func wantRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error with %q", err, cause)
	}
}

func startAlone(t *testing.T, c *clustertest.Cluster, node string) error {
	b, err := c.New(node)
	if err != nil {
		return err
	}
	return b.Start(t.Context())
}

func TestClusterRefusesABadStart(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, abc...)
	wantRefusal(t, startAlone(t, c, ""), "say which this is with --node")
	wantRefusal(t, startAlone(t, c, "z"), "which has a, b, c")
	c.Configure = func(settings *config.Config) {
		settings.Modules = append(settings.Modules, config.Module{Kind: module.KindTransport, Name: "tcp", Instance: "public"})
	}
	wantRefusal(t, startAlone(t, c, "a"), `has no port "tcp.public"`)
	c.Configure = func(settings *config.Config) { settings.Modules = settings.Modules[1:] }
	wantRefusal(t, startAlone(t, c, "a"), "no cluster block")

	c.Configure = nil
	b, err := c.New("a")
	if err != nil {
		t.Fatal(err)
	}
	started := make(chan error)
	go func() { started <- b.Start(context.Background()) }()
	c.Await("the node to open its data", func() bool { return !b.Status().StartedAt.IsZero() })
	c.Stop("a")
	wantSame(t, "a stop ends the wait for peers", errors.Is(<-started, context.Canceled), true)
}

func TestClusterFailsOver(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, abc...)
	v, native := dialNode(c, "b", wire.V011, "t").create(3), dialNode(c, "b", wire.V012, "t")
	v.must(wire.CommandCreateGroup, &wire.CreateGroup{TopicRef: v.topic, Name: workers.ID.Name})
	v.must(wire.CommandJoinGroup, v.group())
	var want []string
	sendRound := func() {
		want = append(want, strconv.Itoa(len(want)))
		for partition := range uint32(3) {
			v.send(partition, want[len(want)-1])
			wantSame(t, "the member's next messages", v.poll(workers, partition, wire.FromNext), want[len(want)-1:])
			v.must(wire.CommandStoreOffset, &wire.StoreOffset{OffsetRef: v.place(workers, partition), Offset: uint64(len(want) - 1)})
		}
	}
	sendRound()
	v.awaitRest(c, 3)
	c.Kill("a")
	sendRound()
	c.Await("the metadata to show the loss", func() bool { return v.nodes()[0].Health == wire.NodeUnreachable })
	wantSame(t, "under-replicated partitions", v.cluster().UnderReplicated, 3)

	if err := os.RemoveAll(filepath.Join(c.Dir, "a")); err != nil {
		t.Fatal(err)
	}
	c.Start("a")
	v.awaitRest(c, 3)
	c.Stop("c")
	sendRound()
	wantSame(t, "a session of another node, after a restart", native.Call(wire.CommandGetMe, nil).Outcome, wire.StatusOK)
	onA := dialNode(c, "a", wire.V011, "t")
	for partition := range uint32(3) {
		wantSame(t, "messages", onA.all(partition), want)
	}

	c.Kill("a")
	v.Post(v.Frame(wire.CommandSend, v.sending(0, "in doubt")))
	native.Post(native.Frame(wire.CommandPurgeTopic, &v.topic))
	for _, status := range []wire.Status{v.Next().Outcome, native.Next().Outcome} {
		if status != wire.StatusNotAccepted && status != wire.StatusOutcomeUnknown {
			t.Errorf("a write without a quorum got %v", status)
		}
	}
}

func TestClusterKeepsForwardedSendsInOrderThroughAFailover(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, abc...)
	v, native := dialNode(c, "b", wire.V011, "t").create(1), dialNode(c, "b", wire.V012, "t")
	c.Await("node a to lead", func() bool {
		_, leader := native.route(0)
		return leader == "a"
	})
	const sends = 200
	for i := range sends {
		v.Post(v.Frame(wire.CommandSend, v.sending(0, strconv.Itoa(1000+i))))
	}
	outcomes := map[string]wire.Status{}
	for i := range sends {
		if outcomes[strconv.Itoa(1000+i)] = v.Next().Outcome; i == 10 {
			c.Kill("a")
		}
	}
	stored := v.all(0)
	wantSame(t, "in order, and once each", stored, slices.Compact(slices.Sorted(slices.Values(stored))))
	for payload, outcome := range outcomes {
		if outcome != wire.StatusOutcomeUnknown && slices.Contains(stored, payload) != (outcome == wire.StatusOK) {
			t.Errorf("message %s got %v, which is untrue", payload, outcome)
		}
	}
	t.Logf("%d of %d sends were stored", len(stored), sends)
}

func TestClusterMendsDamageThatAReadMeets(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, abc...)
	v, payload := dialNode(c, "b", wire.V011, "t").create(1), strings.Repeat("intact ", 100)
	native := dialNode(c, "b", wire.V012, "t")
	v.send(0, payload)
	v.send(0, "after it")
	v.awaitRest(c, 3)
	c.Stop("a")
	damaged := 0
	files, _ := filepath.Glob(filepath.Join(c.Dir, "a", "partitions", "*", "*"))
	for _, file := range files {
		if content, _ := os.ReadFile(file); bytes.Contains(content, []byte(payload)) {
			if err := os.WriteFile(file, bytes.Replace(content, []byte("intact"), []byte("broken"), 1), 0o600); err != nil {
				t.Fatal(err)
			}
			damaged++
		}
	}
	wantSame(t, "damaged files", damaged, 1)
	c.Start("a")
	c.Await("the damaged node to lead and serve", func() bool {
		_, leader := native.route(0)
		reply := v.Call(wire.CommandPoll, &wire.Poll{OffsetRef: v.place(reader, 0), Strategy: wire.Strategy{Kind: wire.FromFirst}, Count: 2})
		if reply.Outcome == wire.StatusNotAccepted {
			return false
		}
		var polled wire.Polled
		v.Decode(reply, &polled)
		wantSame(t, "messages", v.Payloads(polled.Batches), []string{payload, "after it"})
		return leader == "a"
	})
}

func TestClusterChangesItsNodes(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, abc...)
	v := dialNode(c, "a", wire.V011, "t").create(4)
	var want []string
	check := func(nodes int, replicas ...int) {
		t.Helper()
		want = append(want, strconv.Itoa(len(want)))
		for partition := range uint32(4) {
			v.send(partition, want[len(want)-1])
		}
		var held []int
		for _, node := range v.awaitRest(c, nodes).Nodes {
			held = append(held, node.Replicas)
			there := dialNode(c, node.Name, wire.V011, "t")
			for partition := range uint32(4) {
				wantSame(t, "messages on "+node.Name, there.all(partition), want)
			}
			c.Await("moved replicas to be deleted on "+node.Name, func() bool {
				dirs, _ := os.ReadDir(filepath.Join(c.Dir, node.Name, "partitions"))
				return len(slices.DeleteFunc(dirs, func(e os.DirEntry) bool { return !e.IsDir() })) == node.Replicas
			})
		}
		wantSame(t, "replicas of each node", held, replicas)
	}
	wantSame(t, "adding", v.change(wire.ClusterChange{Add: c.List("d")}), "")
	c.Start("d")
	check(4, 3, 3, 3, 3)

	c.Kill("c")
	c.Await("the loss to be seen", func() bool { return !v.cluster().Nodes[2].Up })
	if refusal := v.change(wire.ClusterChange{Remove: "c", Add: c.List("e")}); refusal != "" {
		t.Fatal(refusal)
	}
	c.Start("e")
	check(4, 3, 3, 3, 3)

	onB := dialNode(c, "b", wire.V012, "t")
	wantSame(t, "removing", v.change(wire.ClusterChange{Remove: "b"}), "")
	check(3, 4, 4, 4)
	wantSame(t, "the removed node closes its connections", onB.Next().Closed, true)
	wantRefusal(t, errors.New(strings.Join(c.Broker("b").Status().Problems, "\n")), "was removed from the cluster")
	ids := map[string]uint8{}
	for _, node := range dialNode(c, "d", wire.V012, "t").nodes() {
		ids[node.Name] = node.Replica
	}
	wantSame(t, "replica ids", ids, map[string]uint8{"a": 0, "d": 3, "e": 4})
	wantRefusal(t, startAlone(t, c, "c"), "was removed from the cluster")
}

func TestClusterRaisesItsLevelAfterTheLastUpgrade(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, abc...)
	next := future.Factory(cluster.Factory(), replication.Levels{Min: 1, Max: 2})
	c.Factories[0] = next
	c.Configure = func(settings *config.Config) {
		if c.Factories[0] = next; settings.Node == "c" {
			c.Factories[0] = cluster.Factory()
		}
	}
	c.Start(abc...)
	v := dialNode(c, "a", wire.V011, "t").create(3)
	wantSame(t, "the level with one old node", v.awaitRest(c, 3).Level, 1)
	c.Stop("c")
	wantSame(t, "the level while it is down", v.cluster().Level, 1)
	c.Configure, c.Factories[0] = nil, next
	c.Start("c")
	onC := dialNode(c, "c", wire.V011, "t")
	c.Await("the level to rise", func() bool { return onC.cluster().Level == 2 })
	c.Stop("c")
	c.Factories[0] = cluster.Factory()
	wantRefusal(t, startAlone(t, c, "c"), "run a newer Galgo")
}

func TestClusterGeneratesOneRootPassword(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t, abc...)
	c.Configure = func(settings *config.Config) { settings.Modules[1].Settings = nil }
	c.Start(abc...)
	files, _ := filepath.Glob(filepath.Join(c.Dir, "*", "modules", "auth.builtin", "root-credentials.json"))
	if len(files) != 1 {
		t.Fatalf("got the files %v, want one", files)
	}
	text, _ := os.ReadFile(files[0])
	var saved struct{ Username, Password string }
	if err := json.Unmarshal(text, &saved); err != nil {
		t.Fatal(err)
	}
	for _, node := range abc {
		peer.Dial(t, c.Dialer(node), wire.V012).Login(saved.Username, saved.Password)
	}
}
