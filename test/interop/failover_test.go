//go:build interop

package interop

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// With three nodes and three members, each leads or owns three.
const failoverPartitions = 9

// startCluster starts three nodes with the default topic.
func startCluster(t *testing.T) *galgotest.Cluster {
	t.Parallel()
	cluster := galgotest.StartCluster(t, galgotest.Options{RootPassword: password})
	connect(t, ours, cluster.Nodes[0].Addr).createTopic(failoverPartitions)
	cluster.Settle()
	return cluster
}

// joinAll makes a group with a member of each client, and gives each another node's address.
func joinAll(t *testing.T, cluster *galgotest.Cluster) *group {
	g := &group{t: t, admin: cluster.Admin, live: map[uint32]*member{}}
	for i, name := range allClients {
		g.addr = cluster.Nodes[i].Addr
		g.join(name, 0)
	}
	g.awaitEvenShares()
	return g
}

func TestEachNodeKilledInTurn(t *testing.T) {
	cluster := startCluster(t)
	g := joinAll(t, cluster)
	var writers []*writer
	for i, name := range allClients {
		writers = append(writers, startWriter(t, name, cluster.Nodes[i].Addr))
	}
	awaitWrites := func(hurry bool) {
		var conditions []func() bool
		for _, w := range writers {
			w.hurry.Store(hurry)
			conditions = append(conditions, w.advances(failoverPartitions, 4))
		}
		for i, holds := range conditions {
			g.await(writers[i].client+" has written to every partition", holds)
		}
	}
	stable := map[uint32]*member{}
	for id, m := range g.live {
		if m.client != python { // whose session ends with its connection
			stable[id] = m
		}
	}

	for _, victim := range cluster.Nodes {
		before, role := g.lag(), "a follower"
		if victim == cluster.CatalogLeader() {
			role = "the leader"
		}
		awaitWrites(true)
		victim.Kill()
		killed := time.Now()
		awaitWrites(false)
		wrote := time.Since(killed)
		after := g.lag()
		for i, p := range after {
			if p.Next < before[i].Next {
				t.Errorf("killing %s took the group back from %d to %d in partition %d", victim.Node, before[i].Next, p.Next, i)
			}
		}
		g.awaitCommits(after, func(p wire.PartitionLag) bool { return p.Member != nil && stable[*p.Member] != nil })
		read := time.Since(killed)
		victim.Restart()
		g.awaitCommits(after, everyPartition)
		g.awaitEvenShares()
		cluster.Settle()
		t.Logf("%s, %s of the catalog, was killed: all had written again after %.1f s, and Go and Rust had committed that after %.1f s; all was settled after %.1f s",
			victim.Node, role, wrote.Seconds(), read.Seconds(), time.Since(killed).Seconds())
	}
	awaitWrites(false) // Python commits only what is new to it, so this makes up for a commit that it lost
	for _, w := range writers {
		w.stop()
	}
	g.awaitNoLag()
	g.killAll()

	stored := readTopic(t, cluster.Admin)
	for _, w := range writers {
		auditWriter(t, w, stored)
	}
	t.Logf("%d messages were stored, and the group processed %d again", len(stored), auditGroup(t, g.seen(), stored))
}

// Iggy's 0.11 client stays with the catalog's leader, and commits at each
// partition's. So here the other nodes can die with no member losing its place.
func TestGroupOutlivesPartitionLeaders(t *testing.T) {
	cluster := startCluster(t)
	pythonsNode := cluster.CatalogLeader()
	g, d := joinAll(t, cluster), connect(t, ours, pythonsNode.Addr)
	rounds := 0
	processMore := func() {
		for partition := range uint32(failoverPartitions) {
			d.write("send", partition, messages(rounds*30, 30, 0))
		}
		rounds++
		g.awaitNoLag()
	}
	processMore()
	before := g.lag()
	leaders := map[*galgotest.Broker]bool{}
	for _, p := range before {
		leaders[cluster.Leader(defaultStream, defaultTopic, p.Partition)] = true
	}
	wantEqual(t, "nodes that lead partitions", len(leaders), len(cluster.Nodes))

	spared := []*galgotest.Broker{pythonsNode, cluster.CatalogLeader()} // the same, but for an election
	victim := cluster.Nodes[slices.IndexFunc(cluster.Nodes, func(b *galgotest.Broker) bool { return !slices.Contains(spared, b) })]
	victim.Kill()
	wantEqual(t, "the group's commits and owners after the failover", g.lag(), before)
	processMore()
	victim.Restart()
	cluster.Settle()
	processMore()
	for i, p := range g.lag() {
		wantEqual(t, fmt.Sprint("the owner of partition ", i), p.Member, before[i].Member)
	}
	g.killAll()

	events := g.seen()
	for _, e := range events {
		if e.Error == "" && !ownedBy(before[e.Partition].Member, e.by) {
			t.Fatalf("%s processed a message of partition %d", e.by.name, e.Partition)
		}
	}
	wantEqual(t, "messages that were processed again", auditGroup(t, events, readTopic(t, cluster.Admin)), 0)
}

func (g *group) awaitEvenShares() {
	g.t.Helper()
	g.await("all the members have even shares", func() bool {
		shares := map[uint32]int{}
		for _, p := range g.lag() {
			if p.Member != nil {
				shares[*p.Member]++
			}
		}
		const share = failoverPartitions / 3
		return slices.Equal(slices.Collect(maps.Values(shares)), []int{share, share, share})
	})
}

func everyPartition(wire.PartitionLag) bool { return true }

// awaitCommits waits until the group has committed what the chosen partitions held at some time.
func (g *group) awaitCommits(then []wire.PartitionLag, chosen func(wire.PartitionLag) bool) {
	g.t.Helper()
	g.await("the group has caught up", func() bool {
		return !slices.ContainsFunc(g.lag(), func(p wire.PartitionLag) bool { return chosen(p) && p.Next < then[p.Partition].End })
	})
}

// killAll returns once all events are in.
func (g *group) killAll() {
	g.t.Helper()
	for _, m := range g.live {
		g.kill(m)
	}
}

// readTopic returns the payloads of the default topic, whose offsets must have no gap.
func readTopic(t *testing.T, c *client.Client) map[place]string {
	consumer, err := c.NewConsumer(t.Context(), client.ConsumerConfig{Stream: defaultStream, Topic: defaultTopic, StopAtEnd: true})
	check(t, err)
	stored, next := map[place]string{}, map[uint32]uint64{}
	for {
		polled, err := consumer.Poll(t.Context())
		if errors.Is(err, io.EOF) {
			return stored
		}
		check(t, err)
		for _, m := range polled {
			wantEqual(t, fmt.Sprint("the next offset in partition ", m.Partition), m.Offset, next[m.Partition])
			stored[place{m.Partition, m.Offset}] = string(m.Payload)
			next[m.Partition]++
		}
	}
}

// auditWriter allows duplicates and failures only to Python, which has no idempotent producer.
func auditWriter(t *testing.T, w *writer, stored map[place]string) {
	for payload, at := range w.acknowledged {
		if stored[at] != payload {
			t.Fatalf("%q was acknowledged at %+v, which holds %q", payload, at, stored[at])
		}
	}
	var extra []string
	for at, payload := range stored {
		if told, ok := w.acknowledged[payload]; strings.HasPrefix(payload, w.client+" ") && (!ok || told != at) {
			extra = append(extra, payload)
		}
	}
	report := t.Logf
	if w.client != python && len(extra)+len(w.failures) > 0 {
		report = t.Errorf
	}
	report("%s: %d messages acknowledged; also stored: %q; failed sends: %v", w.client, len(w.acknowledged), extra, w.failures)
}

// auditGroup wants every stored message processed, and nothing else. It returns the number of repeats.
func auditGroup(t *testing.T, events []event, stored map[place]string) (repeats int) {
	processed := map[place]bool{}
	for _, e := range events {
		at := place{e.Partition, e.Offset}
		switch payload, exists := stored[at]; {
		case e.Error != "":
			t.Logf("%s was told: %s", e.by.name, e.Error)
			continue
		case !exists || e.Payload != payload:
			t.Fatalf("%s processed %q at %+v, which holds %q", e.by.name, e.Payload, at, payload)
		case processed[at]:
			repeats++
		}
		processed[at] = true
	}
	wantEqual(t, "messages that the group processed", len(processed), len(stored))
	return repeats
}
