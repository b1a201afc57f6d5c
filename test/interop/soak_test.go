//go:build interop

package interop

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

var (
	soakTime = flag.Duration("soak", 0, "how long TestSoak kills nodes and plugins; 0 is one round")
	soakSeed = flag.Uint64("soak-seed", 1, "decides what TestSoak kills")
)

const bulkTopic = "bulk"

// TestSoak keeps three nodes under every client, while segments go to a store
// and the transport runs as a plugin. One node is never killed, so that a leak shows.
func TestSoak(t *testing.T) {
	t.Parallel()
	cluster := galgotest.StartCluster(t, galgotest.Options{RootPassword: password, TCP: "plugin {}", Config: fmt.Sprintf(`tiering "dir" {
  path            = %q
  local_retention = "5s"
}`, t.TempDir())})
	connect(t, ours, cluster.Nodes[0].Addr).createTopic(failoverPartitions)
	_, err := cluster.Admin.CreateTopic(t.Context(), defaultStream, bulkTopic, 1, map[string]string{"segment_size": "1MiB"})
	check(t, err)
	cluster.Settle()
	g, stopBulk := joinAll(t, cluster), writeBulk(t, galgotest.Connect(t, cluster.Nodes...))
	var writers []*writer
	for i, name := range allClients {
		writers = append(writers, startWriter(t, name, cluster.Nodes[i].Addr))
	}
	awaitWrites := func() {
		for _, w := range writers {
			g.await(w.client+" has written to every partition", w.advances(failoverPartitions, 2))
		}
	}

	random := rand.New(rand.NewPCG(*soakSeed, 0))
	var usage []map[string]float64
	for began := time.Now(); len(usage) == 0 || time.Since(began) < *soakTime; {
		victim := cluster.Nodes[random.IntN(2)]
		victim.Kill()
		if random.IntN(2) == 0 {
			awaitWrites()
		}
		victim.Restart()
		cluster.Settle()
		killPlugin(t, cluster.Nodes[random.IntN(len(cluster.Nodes))])
		awaitWrites()
		g.awaitEvenShares()
		usage = append(usage, cluster.Nodes[2].Metrics())
	}
	awaitWrites() // Python commits only what is new to it, so this makes up for a commit that it lost
	for _, w := range writers {
		w.stop()
	}
	bulk := stopBulk()
	g.awaitNoLag()
	g.killAll()

	stored := readTopic(t, cluster.Admin)
	for _, w := range writers {
		auditWriter(t, w, stored)
	}
	smallBytes := 8<<20 + int64(len(stored))*1000 // with their commits, and the catalog
	for _, node := range cluster.Nodes {
		galgotest.Until(t, node.Node+" has left the large messages to the store", func() bool { return node.DiskBytes() < smallBytes+int64(bulk*len(bulkPayload(0))/2) })
	}
	auditBulk(t, cluster.Admin, bulk)
	t.Logf("%d nodes and as many plugins were killed; %d small and %d large messages were stored, and the group processed %d again",
		len(usage), len(stored), bulk, auditGroup(t, g.seen(), stored))
	wantFlat(t, usage)
}

func killPlugin(t *testing.T, node *galgotest.Broker) {
	running := func() (pid int) {
		for _, m := range node.Status().Modules {
			if m.Process != nil {
				pid = m.Process.PID
			}
		}
		return pid
	}
	var pid int
	galgotest.Until(t, "the plugin runs", func() bool { pid = running(); return pid != 0 })
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	galgotest.Until(t, "the plugin runs again", func() bool { return !slices.Contains([]int{0, pid}, running()) })
}

func bulkPayload(n int) []byte { return bytes.Repeat(fmt.Appendf(nil, "%09d ", n), 5000) }

// writeBulk sends a megabyte a second. Its stop returns the number of messages, all acknowledged.
func writeBulk(t *testing.T, c *client.Client) (stop func() int) {
	producer, err := c.NewProducer(t.Context(), client.ProducerConfig{Stream: defaultStream, Topic: bulkTopic})
	check(t, err)
	load, cancel := context.WithCancel(t.Context())
	var writing errgroup.Group
	var sent int
	writing.Go(func() error {
		for tick := time.Tick(50 * time.Millisecond); load.Err() == nil; <-tick {
			if err := producer.Produce(t.Context(), client.Record{Payload: bulkPayload(sent)}, nil); err != nil {
				return err
			}
			sent++
		}
		return producer.Close(t.Context())
	})
	return func() int {
		cancel()
		check(t, writing.Wait())
		return sent
	}
}

func auditBulk(t *testing.T, c *client.Client, sent int) {
	consumer, err := c.NewConsumer(t.Context(), client.ConsumerConfig{Stream: defaultStream, Topic: bulkTopic, StopAtEnd: true})
	check(t, err)
	var read int
	for {
		polled, err := consumer.Poll(t.Context())
		if errors.Is(err, io.EOF) {
			wantEqual(t, "large messages", read, sent)
			return
		}
		check(t, err)
		for _, m := range polled {
			if m.Offset != uint64(read) || !bytes.Equal(m.Payload, bulkPayload(read)) {
				t.Fatalf("where message %d was due, offset %d holds %.20q", read, m.Offset, m.Payload)
			}
			read++
		}
	}
}

// wantFlat compares the medians of the second and the last quarter of the rounds.
func wantFlat(t *testing.T, rounds []map[string]float64) {
	quarter := len(rounds) / 4
	if quarter < 3 {
		t.Log("there were too few rounds to judge a leak")
		return
	}
	for _, name := range []string{"process_resident_memory_bytes", "go_memstats_next_gc_bytes", "go_goroutines", "process_open_fds"} {
		median := func(rounds []map[string]float64) float64 {
			var values []float64
			for _, round := range rounds {
				values = append(values, round[name])
			}
			slices.Sort(values)
			return values[len(values)/2]
		}
		early, late := median(rounds[quarter:2*quarter]), median(rounds[len(rounds)-quarter:])
		if t.Logf("%s: %.0f, and at the end %.0f", name, early, late); early == 0 || late > 1.25*early {
			t.Errorf("%s is not flat", name)
		}
	}
}
