package broker_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func logsOn(c *clustertest.Cluster, node string) []string {
	dirs, _ := filepath.Glob(filepath.Join(c.Dir, node, "partitions", "s*"))
	return dirs
}

func TestClusterPurgesWhileReplicasMove(t *testing.T) {
	t.Parallel()
	c := startCuttable(t, "a", "b", "c", "d")
	v := dialNode(c, "a", wire.V011, "t").create(4)
	for partition := range uint32(4) {
		v.send(partition, "old")
	}
	v.awaitRest(c, 4)
	// One partition can only go from c to d, and so stays on its way.
	heal := c.Cut("d")
	wantSame(t, "removing", v.change(wire.ClusterChange{Remove: "c"}), "")
	wantSame(t, "a move is under way", v.cluster().Moving > 0, true)
	v.must(wire.CommandPurgeTopic, &v.topic)
	for partition := range uint32(4) {
		v.send(partition, "new")
	}
	heal()
	v.awaitRest(c, 3)
	for node, want := range map[string]int{"a": 4, "b": 4, "c": 0, "d": 4} {
		c.Await("the old logs to go from "+node, func() bool { return len(logsOn(c, node)) == want })
	}
	c.Kill("a")
	onD := dialNode(c, "d", wire.V011, "t")
	for partition := range uint32(4) {
		wantSame(t, "messages", onD.all(partition), []string{"new"})
	}
}

// steadyWriter sends to one partition as a 0.11 client does: the same frame after
// an unknown outcome, and a new message after a refusal.
type steadyWriter struct {
	visitor
	partition    uint32
	acknowledged []string
	count        atomic.Int64
}

func (w *steadyWriter) run(stop <-chan struct{}) {
	pace := time.NewTicker(20 * time.Millisecond)
	defer pace.Stop()
	for i := 0; ; i++ {
		payload := fmt.Sprint(w.partition, "-", i)
		frame := w.Frame(wire.CommandSend, w.sending(w.partition, payload))
		for outcome := wire.StatusOutcomeUnknown; outcome == wire.StatusOutcomeUnknown; {
			if _, err := w.Conn.Write(frame); err != nil {
				return
			}
			reply := w.Next()
			if outcome = reply.Outcome; reply.Closed {
				return
			} else if outcome == wire.StatusOK {
				w.acknowledged = append(w.acknowledged, payload)
				w.count.Add(1)
			}
		}
		select {
		case <-stop:
			return
		case <-pace.C:
		}
	}
}

func TestClusterChangesItsNodesDuringCutsAndKills(t *testing.T) {
	t.Parallel()
	c := startCuttable(t, abc...)
	v := dialNode(c, "a", wire.V011, "t").create(4)
	var writers []*steadyWriter
	for partition := range uint32(4) {
		writers = append(writers, &steadyWriter{visitor: dialNode(c, abc[partition%2], wire.V011, "t"), partition: partition})
	}
	var writing sync.WaitGroup
	stop := make(chan struct{})
	for _, w := range writers {
		writing.Go(func() { w.run(stop) })
	}
	stopWriting := sync.OnceFunc(func() { close(stop) })
	t.Cleanup(stopWriting)
	awaitWrites := func(by ...*steadyWriter) {
		t.Helper()
		for _, w := range by {
			before := w.count.Load()
			c.Await("writes to go on", func() bool { return w.count.Load() > before+1 })
		}
	}
	awaitWrites(writers...)

	heal := c.Cut("b")
	wantSame(t, "adding", v.change(wire.ClusterChange{Add: c.List("d")}), "")
	c.Start("d")
	c.Await("the moves to begin", func() bool { return v.cluster().Nodes[3].Stage == "active" })
	c.Kill("d")
	c.Await("both losses to be seen", func() bool { nodes := v.cluster().Nodes; return !nodes[1].Up && !nodes[3].Up })
	heal()
	awaitWrites(writers...)
	c.Start("d")
	v.awaitRest(c, 4)

	c.Kill("c")
	c.Await("the loss to be seen", func() bool { return !v.cluster().Nodes[2].Up })
	wantSame(t, "removing a node that is down", v.change(wire.ClusterChange{Remove: "c"}), "")
	heal = c.Cut("d")
	c.Await("the cut to be seen", func() bool {
		return slices.ContainsFunc(v.cluster().Nodes, func(n wire.ClusterMember) bool { return n.Name == "d" && !n.Up })
	})
	heal()
	v.awaitRest(c, 3)
	wantRefusal(t, errors.New(v.change(wire.ClusterChange{Remove: "d"})), "needs 3 nodes")
	awaitWrites(writers...)
	stopWriting()
	writing.Wait()

	c.Kill("a")
	onD := dialNode(c, "d", wire.V011, "t")
	for _, w := range writers {
		wantSame(t, "what is stored, and what was acknowledged", onD.all(w.partition), w.acknowledged)
	}
}

func TestClusterRefillsACatalogAndKeepsThePartitionsBesideIt(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, abc...)
	v := dialNode(c, "b", wire.V011, "t").create(3, "replication_factor=1")
	partition := v.ledBy(c, "a")
	v.send(partition, "only here")
	c.Stop("a")
	if err := os.RemoveAll(filepath.Join(c.Dir, "a", "catalog")); err != nil {
		t.Fatal(err)
	}

	// A topic that is made meanwhile needs no node that is down.
	meanwhile := dialNode(c, "b", wire.V011, "meanwhile").create(3, "replication_factor=1")
	for partition := range uint32(3) {
		meanwhile.send(partition, "placed")
	}
	c.Start("a")
	wantSame(t, "messages", v.all(partition), []string{"only here"})
}

// storedOn describes each record that a stopped node has of its one partition.
func storedOn(t *testing.T, c *clustertest.Cluster, node string) (records []string) {
	t.Helper()
	directory, err := core.OpenOffline(vfs.ReadOnlyOS{}, filepath.Join(c.Dir, node))
	if err != nil {
		t.Fatal(err)
	}
	defer directory.Close()
	logs, err := directory.Logs()
	if err == nil {
		err = directory.Dump(logs[1], 0, func(file string, _ int64, r *core.Record) error {
			if r.Kind == core.KindBatch {
				records = append(records, fmt.Sprintf("%s: %d %x", filepath.Base(file), r.Offset, wire.Checksum(r.Body)))
			}
			return nil
		}, func(found core.Finding) error { return &found.Damage })
	}
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestClusterRetainsTheSameOnEveryReplica(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, abc...)
	v := dialNode(c, "a", wire.V011, "t").create(1, "segment_size=1MiB", "max_topic_size=2MiB")
	// One replica misses part of it, and another leads in between.
	for _, node := range []string{"", "b", "c"} {
		if node != "" {
			c.Stop(node)
		}
		for range 5 {
			v.send(0, strings.Repeat("x", 300<<10))
		}
		if node != "" {
			c.Start(node)
			v.awaitRest(c, 3)
		}
	}
	v.send(0, "last")
	c.Await("the limit to hold", func() bool { return v.describe().Bytes <= 2<<20 })
	var kept int
	c.Await("every replica to have dropped the same files", func() bool {
		names := func(node string) (names []string) {
			files, _ := filepath.Glob(filepath.Join(c.Dir, node, "partitions", "*", "*.log"))
			for _, file := range files {
				names = append(names, filepath.Base(file))
			}
			return names
		}
		kept = len(v.all(0))
		return v.cluster().Behind == 0 && slices.Equal(names("a"), names("b")) && slices.Equal(names("a"), names("c"))
	})
	c.Stop(abc...)
	onA := storedOn(t, c, "a")
	if kept == 0 || len(onA) < kept || len(onA) >= 16 {
		t.Fatalf("node a has %d of 16 batches, and served %d", len(onA), kept)
	}
	for _, node := range abc[1:] {
		if there := storedOn(t, c, node); len(there) < kept || !slices.Equal(there[len(there)-kept:], onA[len(onA)-kept:]) {
			t.Errorf("node %s has %v, and node a %v", node, there, onA)
		}
	}
}
