package tiering_test

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// nodeStore is one node's way to the shared store. A fault learns its name from nodeIn.
type nodeStore struct {
	*memStore
	node string
}

type nodeKey struct{}

func nodeIn(ctx context.Context) string {
	node, _ := ctx.Value(nodeKey{}).(string)
	return node
}

func (s nodeStore) Put(ctx context.Context, key string, body io.Reader, size int64) error {
	return s.memStore.Put(context.WithValue(ctx, nodeKey{}, s.node), key, body, size)
}

func (s nodeStore) List(ctx context.Context, prefix, after string, limit int) ([]module.Object, error) {
	page, err := s.memStore.List(ctx, prefix, after, limit)
	if err == nil {
		err = s.before(context.WithValue(ctx, nodeKey{}, s.node), "listed", prefix)
	}
	return page, err
}

// catalogLeader is the node that the catalog's log prefers.
const catalogLeader = "a"

// nodes is a cluster on the real clock, whose tests use one partition of one topic.
type nodes struct {
	*clustertest.Cluster
	t         *testing.T
	store     *memStore
	admin     *client.Client
	partition uint32
	sent      int
}

func startNodes(t *testing.T, names ...string) *nodes {
	t.Parallel()
	n := &nodes{Cluster: clustertest.New(t, names...), t: t, store: newMemStore()}
	for _, name := range names {
		n.Factories = append(n.Factories, module.NewTiering("via_"+name, "Keeps objects in memory.", func() *noSettings { return &noSettings{} },
			func(module.Host, *noSettings) (module.ObjectStore, error) { return nodeStore{n.store, name}, nil }))
	}
	n.Configure = func(c *config.Config) {
		c.Modules = append(c.Modules, config.Module{Kind: module.KindTiering, Name: "via_" + c.Node, Tiering: &config.Tiering{}})
	}
	n.Start(names...)
	n.admin = n.Client(names...)
	_, err := n.admin.CreateStream(t.Context(), "s")
	must(t, err)
	return n
}

func (n *nodes) create(partitions uint32, options ...string) {
	n.t.Helper()
	set := map[string]string{"segment_size": "1MiB", "durability": "replicated"}
	for _, option := range options {
		key, value, _ := strings.Cut(option, "=")
		set[key] = value
	}
	_, err := n.admin.CreateTopic(n.t.Context(), "s", "t", partitions, set)
	must(n.t, err)
	n.Await("the cluster to come to rest", func() bool {
		status, err := n.admin.ClusterStatus(n.t.Context())
		// An election may go to any replica, and the lead then moves to the first nodes.
		return err == nil && status.Leaderless+status.UnderReplicated+status.Moving == 0 &&
			!slices.ContainsFunc(status.Nodes[:partitions], func(node wire.ClusterMember) bool { return node.Leads != 1 })
	})
}

func (n *nodes) send(messages int) {
	n.t.Helper()
	for ; messages > 0; messages -= perBatch {
		var batch client.Batch
		for range perBatch {
			must(n.t, batch.Append(client.Record{Payload: []byte(payloadAt(n.sent))}))
			n.sent++
		}
		_, err := n.admin.Partition("s", "t", n.partition).Send(n.t.Context(), &batch)
		must(n.t, err)
	}
}

// expectAll returns when each message was stored.
func (n *nodes) expectAll() (times []time.Time) {
	n.t.Helper()
	var polled client.Polled
	for len(times) < n.sent {
		must(n.t, n.admin.Partition("s", "t", n.partition).Poll(n.t.Context(), client.PollRequest{From: client.AtOffset(uint64(len(times)))}, &polled))
		if len(polled.Messages) == 0 {
			n.t.Fatalf("the messages end at %d of %d", len(times), n.sent)
		}
		for _, m := range polled.Messages {
			if m.Offset != uint64(len(times)) || string(m.Payload) != payloadAt(len(times)) {
				n.t.Fatalf("message %d is %.8q, at offset %d", len(times), m.Payload, m.Offset)
			}
			times = append(times, m.Time)
		}
	}
	return times
}

// leader returns that of the partition, and the other nodes that run.
func (n *nodes) leader() (leader string, others []string) {
	n.t.Helper()
	p := n.Peer(n.Running()[0], wire.V012)
	n.Await("a leader", func() bool {
		reply := p.Call(wire.CommandRoute, &wire.PartitionRef{TopicRef: theTopic, Partition: n.partition})
		if reply.Outcome != wire.StatusOK {
			return false
		}
		var route wire.Route
		var listed wire.Cluster
		p.Decode(reply, &route)
		p.Do(wire.CommandClusterMetadata, nil, &listed)
		leader = listed.Nodes[slices.IndexFunc(listed.Nodes, func(n wire.Node) bool { return n.Replica == route.Primary })].Name
		return slices.Contains(n.Running(), leader)
	})
	return leader, slices.DeleteFunc(n.Running(), func(name string) bool { return name == leader })
}

// chooseLedElsewhere turns to a partition whose leader, which it returns, is not the catalog's.
func (n *nodes) chooseLedElsewhere() string {
	n.t.Helper()
	// A new leader of the catalog lists the whole store, which would hide what else fails to.
	n.Await("the catalog to be led by "+catalogLeader, func() bool {
		status, err := n.admin.ClusterStatus(n.t.Context())
		return err == nil && status.Leader == catalogLeader
	})
	for ; ; n.partition++ {
		if leader, _ := n.leader(); leader != catalogLeader {
			return leader
		}
	}
}

func (n *nodes) files(node string) []string {
	paths, _ := filepath.Glob(filepath.Join(n.Dir, node, "partitions", fmt.Sprintf("*-p%d-*", n.partition), "*.log"))
	return paths
}

func (n *nodes) awaitCounts(files, objects int, on ...string) {
	n.t.Helper()
	failedBefore := n.t.Failed()
	defer func() {
		if n.t.Failed() && !failedBefore {
			n.t.Logf("the objects: %q", n.store.keys())
			for _, node := range on {
				n.t.Logf("the files: %q", n.files(node))
			}
		}
	}()
	n.Await(fmt.Sprintf("%d objects, and %d files on each of %v", objects, files, on), func() bool {
		return len(n.store.keys()) == objects && !slices.ContainsFunc(on, func(node string) bool { return len(n.files(node)) != files })
	})
}

func (n *nodes) metric(node, name string) float64 {
	return n.Broker(node).Status().Metrics["galgo_tiering_"+name]
}
