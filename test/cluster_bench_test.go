package test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// These measure three processes on this host. An iteration is a trial or a
// round, so give their number, as in -benchtime 7x. -short shrinks the loads.

func startBenchCluster(b *testing.B) *galgotest.Cluster {
	cluster := galgotest.StartCluster(b, galgotest.Options{RootPassword: password})
	_, err := cluster.Admin.CreateStream(b.Context(), "s")
	check(b, err)
	return cluster
}

func batchOf(b *testing.B, messages, size int) *client.Batch {
	batch, payload := new(client.Batch), make([]byte, size)
	for range messages {
		rand.Read(payload)
		check(b, batch.Append(client.Record{Payload: payload}))
	}
	return batch
}

func median(figures []float64) float64 {
	sorted := slices.Sorted(slices.Values(figures))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// BenchmarkClusterFailover has a client for each of three `persisted` partitions,
// which sends one message after another. A trial signals a node that leads one,
// and its figure is the longest that any send then took. Every other trial,
// from the first, picks the node that also leads the catalog.
func BenchmarkClusterFailover(b *testing.B) {
	for _, end := range []struct {
		name   string
		signal os.Signal
	}{{"SIGKILL", syscall.SIGKILL}, {"SIGTERM", syscall.SIGTERM}} {
		b.Run(end.name, func(b *testing.B) {
			cluster := startBenchCluster(b)
			_, err := cluster.Admin.CreateTopic(b.Context(), "s", "t", uint32(len(cluster.Nodes)), nil)
			check(b, err)
			var pauses []float64
			for b.Loop() {
				cluster.Settle()
				victim := cluster.Nodes[(slices.Index(cluster.Nodes, cluster.CatalogLeader())+len(pauses)%2)%len(cluster.Nodes)]
				pause := longestSend(b, cluster, func() { victim.Stop(end.signal) })
				pauses = append(pauses, pause.Seconds()*1000)
				victim.Restart()
			}
			b.Logf("each trial, in ms: %.0f", pauses)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(pauses), "median-ms")
			b.ReportMetric(slices.Max(pauses), "worst-ms")
		})
	}
}

// longestSend writes to every partition from before a fault until a send that
// began after it has been acknowledged.
func longestSend(b *testing.B, cluster *galgotest.Cluster, fault func()) time.Duration {
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	var begun, over atomic.Bool
	var writers errgroup.Group
	longest := make([]time.Duration, len(cluster.Nodes))
	for i := range longest {
		c := galgotest.Connect(b, cluster.Nodes...)
		defer c.Close()
		partition, batch := c.Partition("s", "t", uint32(i)), batchOf(b, 1, 100)
		_, err := partition.Send(ctx, batch) // logs in and finds the leader
		check(b, err)
		writers.Go(func() error {
			for last := false; !last; {
				last = over.Load()
				sent := time.Now()
				if _, err := partition.Send(ctx, batch); err != nil {
					return err
				}
				if begun.Load() {
					longest[i] = max(longest[i], time.Since(sent))
				}
			}
			return nil
		})
	}
	begun.Store(true)
	fault()
	over.Store(true)
	check(b, writers.Wait())
	return slices.Max(longest)
}

// BenchmarkClusterRate writes batches of 1,000 messages of 1,000 bytes to a
// `replicated` topic, on one node and on three in turn. A client has a partition
// to itself and one request in flight. No process is confined to a core.
func BenchmarkClusterRate(b *testing.B) {
	for _, clients := range []int{1, 3} {
		b.Run(fmt.Sprint("clients=", clients), func(b *testing.B) {
			cluster, single := startBenchCluster(b), galgotest.Start(b, galgotest.Options{RootPassword: password})
			_, err := galgotest.Connect(b, single).CreateStream(b.Context(), "s")
			check(b, err)
			var one, three, ratios []float64
			for b.Loop() {
				alone, together := writeRate(b, clients, single), writeRate(b, clients, cluster.Nodes...)
				one, three, ratios = append(one, alone), append(three, together), append(ratios, together/alone)
			}
			b.Logf("each round, in MB/s: one node %.0f, three %.0f", one, three)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(one), "one-node-MB/s")
			b.ReportMetric(median(three), "three-nodes-MB/s")
			b.ReportMetric(median(ratios), "median-ratio")
			b.ReportMetric(slices.Min(ratios), "worst-ratio")
		})
	}
}

// writeRate returns the MB of payload acknowledged each second, in a round that
// ends at 2 s or 1 GB. Its topic is off the disks before it returns.
func writeRate(b *testing.B, clients int, nodes ...*galgotest.Broker) float64 {
	const roundTime = 2 * time.Second
	megabytes := int64(1000)
	if testing.Short() {
		megabytes = 20
	}
	ctx, admin := b.Context(), galgotest.Connect(b, nodes...)
	defer admin.Close()
	_, err := admin.CreateTopic(ctx, "s", "t", uint32(clients), map[string]string{"durability": "replicated"})
	check(b, err)

	var sends []func() error
	for i := range clients {
		c := galgotest.Connect(b, nodes...)
		defer c.Close()
		partition, batch := c.Partition("s", "t", uint32(i)), batchOf(b, 1000, 1000)
		sends = append(sends, func() error {
			_, err := partition.Send(ctx, batch)
			return err
		})
		check(b, sends[i]()) // logs in, and waits until the partition is built
	}
	var written atomic.Int64
	var writers errgroup.Group
	began := time.Now()
	for _, send := range sends {
		writers.Go(func() (err error) {
			for ; err == nil && written.Load() < megabytes && time.Since(began) < roundTime; written.Add(1) {
				err = send()
			}
			return err
		})
	}
	check(b, writers.Wait())
	rate := float64(written.Load()) / time.Since(began).Seconds()

	check(b, admin.DeleteTopic(ctx, "s", "t"))
	for _, node := range nodes {
		galgotest.Until(b, "the topic's files are gone", func() bool { return node.DiskBytes() < 1_000_000 })
	}
	return rate
}

// BenchmarkClusterIdle gives each node a replica of 3,000 partitions that have
// had a message each, and lets them come to rest. An iteration then watches the
// nodes' CPU time for 2 s.
func BenchmarkClusterIdle(b *testing.B) {
	const topics, window, restsAfter = 3, 2 * time.Second, 12 * time.Second
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		b.Skip("this reads CPU time from /proc")
	}
	perTopic := uint32(1000)
	if testing.Short() {
		perTopic = 10
	}
	cluster := startBenchCluster(b)
	for i := range topics {
		topic := fmt.Sprint("t", i)
		_, err := cluster.Admin.CreateTopic(b.Context(), "s", topic, perTopic, nil)
		check(b, err)
		cluster.Settle()
		var writers errgroup.Group
		writers.SetLimit(32)
		for partition := range perTopic {
			batch := batchOf(b, 1, 100)
			writers.Go(func() error {
				_, err := cluster.Admin.Partition("s", topic, partition).Send(b.Context(), batch)
				return err
			})
		}
		check(b, writers.Wait())
	}
	cluster.Settle()
	time.Sleep(restsAfter)
	for _, node := range cluster.Nodes {
		galgotest.Until(b, "the partitions have closed their files", func() bool {
			open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", node.PID()))
			return err == nil && len(open) < 50
		})
	}

	var before []time.Duration
	for _, node := range cluster.Nodes {
		before = append(before, cpuTime(b, node))
	}
	for b.Loop() {
		time.Sleep(window)
	}
	b.ReportMetric(0, "ns/op")
	for i, node := range cluster.Nodes {
		b.ReportMetric(100*(cpuTime(b, node)-before[i]).Seconds()/b.Elapsed().Seconds(), "%core-"+node.Node)
	}
}

// cpuTime returns a broker's user and system time so far.
func cpuTime(b *testing.B, broker *galgotest.Broker) (total time.Duration) {
	const tick = 10 * time.Millisecond // USER_HZ is 100
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", broker.PID()))
	check(b, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(afterName)[11:13] {
		ticks, err := strconv.Atoi(field)
		check(b, err)
		total += time.Duration(ticks) * tick
	}
	return total
}
