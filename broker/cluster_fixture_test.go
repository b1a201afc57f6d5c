package broker_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var (
	shop    = wire.Identifier{Name: "shop"}
	reader  = wire.Consumer{Kind: wire.ConsumerSingle, ID: wire.Identifier{Name: "reader"}}
	workers = wire.Consumer{Kind: wire.ConsumerGroup, ID: wire.Identifier{Name: "workers"}}
)

func wantSame[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// visitor is a connection to one node, with shorthands for one topic.
type visitor struct {
	*peer.Peer
	topic wire.TopicRef
}

func dialNode(c *clustertest.Cluster, node string, dialect wire.Dialect, topic string) visitor {
	return visitor{c.Peer(node, dialect), wire.TopicRef{Stream: shop, Topic: wire.Identifier{Name: topic}}}
}

func (v visitor) creating(partitions uint32, options ...string) *wire.CreateTopic {
	create := &wire.CreateTopic{Stream: shop, Name: v.topic.Topic.Name, Partitions: partitions}
	for _, option := range options {
		key, value, _ := strings.Cut(option, "=")
		create.Options = append(create.Options, wire.Option{Key: key, Value: wire.TextValue(value)})
	}
	return create
}

// insist repeats one frame for as long as its outcome is retriable, as a client does.
func (v visitor) insist(command wire.Command, body wire.Body) (reply peer.Reply) {
	v.T.Helper()
	frame := v.Frame(command, body)
	for range 20 {
		if reply = v.Exchange(frame); reply.Outcome != wire.StatusNotAccepted && reply.Outcome != wire.StatusOutcomeUnknown {
			break
		}
	}
	return reply
}

func (v visitor) must(command wire.Command, body wire.Body) {
	v.T.Helper()
	if reply := v.insist(command, body); reply.Outcome != wire.StatusOK {
		v.T.Fatalf("command %d with %+.60v: %v", command, body, reply.Outcome)
	}
}

func (v visitor) create(partitions uint32, options ...string) visitor {
	v.T.Helper()
	v.insist(wire.CommandCreateStream, &wire.CreateStream{Name: shop.Name})
	v.must(wire.CommandCreateTopic, v.creating(partitions, options...))
	return v
}

func (v visitor) sending(partition uint32, payloads ...string) *wire.Send {
	return &wire.Send{
		TopicRef: v.topic, Partitioning: wire.Partitioning{Kind: wire.PartitionByID, ID: partition},
		Count: uint32(len(payloads)), Batch: peer.Batch(wire.BatchHeader{}, payloads...),
	}
}

func (v visitor) send(partition uint32, payloads ...string) {
	v.T.Helper()
	v.must(wire.CommandSend, v.sending(partition, payloads...))
}

func (v visitor) place(consumer wire.Consumer, partition uint32) wire.OffsetRef {
	return wire.OffsetRef{Consumer: consumer, TopicRef: v.topic, HasPartition: true, Partition: partition}
}

func (v visitor) poll(consumer wire.Consumer, partition uint32, from wire.StrategyKind) []string {
	v.T.Helper()
	var polled wire.Polled
	v.Decode(v.insist(wire.CommandPoll, &wire.Poll{OffsetRef: v.place(consumer, partition), Strategy: wire.Strategy{Kind: from}, Count: 1 << 20}), &polled)
	return v.Payloads(polled.Batches)
}

func (v visitor) all(partition uint32) []string {
	v.T.Helper()
	return v.poll(reader, partition, wire.FromFirst)
}

func (v visitor) describe() (details wire.TopicDetails) {
	v.T.Helper()
	v.Decode(v.insist(wire.CommandGetTopic, &v.topic), &details)
	return details
}

func (v visitor) group() *wire.GroupRef { return &wire.GroupRef{TopicRef: v.topic, Group: workers.ID} }

func (v visitor) assigned() []uint32 {
	v.T.Helper()
	var assignment wire.Assignment
	v.Decode(v.insist(wire.CommandSyncGroup, v.group()), &assignment)
	return assignment.Partitions
}

func (v visitor) nodes() []wire.Node {
	v.T.Helper()
	var listed wire.Cluster
	v.Do(wire.CommandClusterMetadata, nil, &listed)
	return listed.Nodes
}

// route needs dialect 0.12, and also names the leader.
func (v visitor) route(partition uint32) (route wire.Route, leader string) {
	v.T.Helper()
	v.Decode(v.insist(wire.CommandRoute, &wire.PartitionRef{TopicRef: v.topic, Partition: partition}), &route)
	nodes := v.nodes()
	return route, nodes[slices.IndexFunc(nodes, func(n wire.Node) bool { return n.Replica == route.Primary })].Name
}

func (v visitor) cluster() (status wire.ClusterStatus) {
	v.T.Helper()
	v.Do(wire.CommandClusterStatus, nil, &status)
	return status
}

func (v visitor) change(change wire.ClusterChange) (refusal string) {
	v.T.Helper()
	var changed wire.ClusterChanged
	v.Decode(v.insist(wire.CommandChangeCluster, &change), &changed)
	return changed.Refusal
}

// awaitRest waits for so many active nodes, and for every partition to be whole and led by its share of them.
func (v visitor) awaitRest(c *clustertest.Cluster, nodes int) (status wire.ClusterStatus) {
	v.T.Helper()
	defer func() {
		if v.T.Failed() {
			v.T.Logf("the cluster: %+v", status)
		}
	}()
	c.Await("the cluster to come to rest", func() bool {
		status = v.cluster()
		unsettled := slices.ContainsFunc(status.Nodes, func(n wire.ClusterMember) bool {
			return n.Stage != "active" || !n.Up || len(n.Problems) > 0 || n.Leads > (status.Partitions+nodes-1)/nodes
		})
		return len(status.Nodes) == nodes && !unsettled && status.Leaderless+status.UnderReplicated+status.Moving == 0
	})
	return status
}
