package datacmd

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAReplicaIsRefilledAndASoleCopyRepaired(t *testing.T) {
	c := clustertest.Start(t, "a", "b", "c")
	p, shop := c.Peer("a", wire.V011), wire.Identifier{Name: "shop"}
	insist := func(command wire.Command, body wire.Body) (reply peer.Reply) {
		frame := p.Frame(command, body)
		c.Await("a request to succeed", func() bool { reply = p.Exchange(frame); return reply.Outcome == wire.StatusOK })
		return reply
	}
	topic := func(name string) wire.TopicRef {
		return wire.TopicRef{Stream: shop, Topic: wire.Identifier{Name: name}}
	}
	insist(wire.CommandCreateStream, &wire.CreateStream{Name: shop.Name})
	// The first partition of all goes to node a.
	for _, factor := range []string{"1", "3"} {
		insist(wire.CommandCreateTopic, &wire.CreateTopic{Stream: shop, Name: "of" + factor, Partitions: 1, Options: []wire.Option{{Key: "replication_factor", Value: wire.TextValue(factor)}}})
		for _, payload := range []string{"the first", "the second"} {
			insist(wire.CommandSend, &wire.Send{TopicRef: topic("of" + factor), Partitioning: wire.Partitioning{Kind: wire.PartitionByID}, Count: 1, Batch: peer.Batch(wire.BatchHeader{}, payload)})
		}
	}
	c.Await("node a to have everything", func() bool {
		var status wire.ClusterStatus
		p.Do(wire.CommandClusterStatus, nil, &status)
		return status.Behind == 0 && status.UnderReplicated+status.Leaderless == 0
	})
	c.Stop("a")

	f := fixture{t, filepath.Join(c.Dir, "a")}
	onA := func(failure string, args ...string) string {
		t.Helper()
		out, err := execute(append(args, "--data-dir", c.Dir, "--node", "a")...)
		if (err == nil) != (failure == "") || err != nil && !strings.Contains(err.Error(), failure) {
			t.Fatalf("%v: got %v, want %q", args, err, failure)
		}
		return out
	}
	if _, err := execute("verify", "--data-dir", c.Dir); err == nil || !strings.Contains(err.Error(), "nodes a, b, c: say which with --node") {
		t.Errorf("without --node: %v", err)
	}
	onA("", "verify")
	logs := strings.Fields(onA("", "dump"))
	if len(logs) != 3 {
		t.Fatalf("got the logs %v", logs)
	}
	sole, replica := logs[1], logs[2]
	if out := onA("", "dump", replica, "--bodies"); !strings.Contains(out, "the second") {
		t.Errorf("the dump lacks a message:\n%s", out)
	}

	f.spoil(f.path("partitions", replica, segment), "the first")
	f.spoil(f.path("catalog", segment), "create_stream")
	before := f.files()
	for _, command := range [][]string{{"verify"}, {"dump", replica}, {"repair", replica, "--yes"}, {"repair", "catalog", "--yes"}} {
		onA("refilled and never repaired", command...)
	}
	if !maps.Equal(f.files(), before) {
		t.Error("a refused repair changed a file")
	}
	f.spoil(f.path("partitions", sole, segment), "the first")
	onA("", "repair", sole, "--yes")

	f.must(os.RemoveAll(f.path("partitions", replica)))
	f.must(os.RemoveAll(f.path("catalog")))
	c.Start("a")
	p = c.Peer("a", wire.V011)
	for name, want := range map[string]string{"of1": "the second", "of3": "the first,the second"} {
		var polled wire.Polled
		place := wire.OffsetRef{Consumer: wire.Consumer{Kind: wire.ConsumerSingle}, TopicRef: topic(name), HasPartition: true}
		p.Decode(insist(wire.CommandPoll, &wire.Poll{OffsetRef: place, Strategy: wire.Strategy{Kind: wire.FromFirst}, Count: 9}), &polled)
		if got := strings.Join(p.Payloads(polled.Batches), ","); got != want {
			t.Errorf("topic %s has %q, want %q", name, got, want)
		}
	}
}
