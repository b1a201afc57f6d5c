package test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/wire"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func batchWith(t *testing.T, payload []byte) *client.Batch {
	var batch client.Batch
	check(t, batch.Append(client.Record{Payload: payload}))
	return &batch
}

func TestStorageKeepsItsDescriptorsWhateverListenerIsFlooded(t *testing.T) {
	const openFiles, partitions = 256, 300
	keys := tlstest.NewAuthority(t).Issue(t, "server")
	for _, scheme := range []string{"tcp", "tls", "ws", "http"} {
		t.Run(scheme, func(t *testing.T) {
			b := galgotest.Start(t, galgotest.Options{RootPassword: password, OpenFiles: openFiles, Config: fmt.Sprintf(`
transport "ws" { listen = "127.0.0.1:0" }
transport "http" { listen = "127.0.0.1:0" }
transport "tcp" "encrypted" {
  listen = "127.0.0.1:0"
  tls {
    cert_file = %q
    key_file  = %q
  }
}`, keys.CertFile, keys.KeyFile)})
			c := connect(t, b)
			succeeds(t, b.Run("", "topic", "create", "s/t", "--partitions", strconv.Itoa(partitions)))
			check(t, c.Ping(patient(t)))

			flooded, err := url.Parse(b.URL(scheme))
			check(t, err)
			var flood []net.Conn
			for range 2 * openFiles {
				conn, err := net.Dial("tcp", flooded.Host)
				check(t, err)
				defer conn.Close()
				flood = append(flood, conn)
			}
			galgotest.Until(t, "most of the flood is refused", func() bool {
				status, err := c.Status(patient(t))
				return err == nil && status.Metrics[`galgo_limits_hit_total{limit="connections"}`] >= 2*openFiles-openFiles/4-8
			})
			if scheme == "tcp" {
				probe, err := http.Get(b.URL("http") + "/healthz")
				check(t, err)
				if probe.Body.Close(); probe.StatusCode != http.StatusOK {
					t.Errorf("a probe got %s", probe.Status)
				}
			}
			for id := range uint32(partitions) {
				partition, sent := c.Partition("s", "t", id), fmt.Append(nil, id)
				_, err := partition.Send(patient(t), batchWith(t, sent))
				check(t, err)
				var polled client.Polled
				check(t, partition.Poll(patient(t), client.PollRequest{From: client.First()}, &polled))
				if len(polled.Messages) != 1 || !bytes.Equal(polled.Messages[0].Payload, sent) {
					t.Fatalf("partition %d has %v", id, polled.Messages)
				}
			}
			if strings.Contains(b.Log(), "too many open files") {
				t.Error("the broker ran out of descriptors")
			}

			for _, conn := range flood {
				conn.Close()
			}
			galgotest.Until(t, "a new client is served", func() bool { return b.Run("", "topic", "list", "s").ExitCode == 0 })
		})
	}
}

// rawProducer sees the statuses that the client library would retry.
type rawProducer struct {
	*peer.Peer
	acknowledged map[string]int
}

func (p *rawProducer) connect(t *testing.T, b *galgotest.Broker) {
	p.Peer = peer.Dial(t, b.Dial, wire.V011).Login(galgotest.RootUser, password)
}

func (p *rawProducer) send(topic string) wire.Status {
	outcome := p.Call(wire.CommandSend, &wire.Send{
		TopicRef:     wire.TopicRef{Stream: wire.Identifier{Name: "s"}, Topic: wire.Identifier{Name: topic}},
		Partitioning: wire.Partitioning{Kind: wire.PartitionByID}, Count: 1, Batch: peer.Batch(wire.BatchHeader{}, strings.Repeat("x", 1<<20-1)),
	}).Outcome
	if outcome == wire.StatusOK {
		p.acknowledged[topic]++
	}
	return outcome
}

// fill sends until the broker refuses.
func (p *rawProducer) fill(topic string, most int) {
	p.T.Helper()
	for range most {
		if outcome := p.send(topic); outcome == wire.StatusNotAccepted {
			return
		} else if outcome != wire.StatusOK {
			p.T.Fatalf("a send got %v", outcome)
		}
	}
	p.T.Fatal("the disk never filled")
}

func (p *rawProducer) wantAllStored(t *testing.T, b *galgotest.Broker, topic string) {
	t.Helper()
	if stored := strings.Count(succeeds(t, b.Run("", "consume", "s/"+topic)), "\n"); stored != p.acknowledged[topic] {
		t.Errorf("%s has %d messages, and %d were acknowledged", topic, stored, p.acknowledged[topic])
	}
}

func TestAFullDisk(t *testing.T) {
	galgotest.WithOwnMounts(t, func(mounts galgotest.Mounts) {
		const diskMiB = 96
		disk := t.TempDir()
		mounts.Tmpfs(disk, diskMiB<<20)
		b := galgotest.Start(t, galgotest.Options{RootPassword: password, Args: []string{"--data-dir", filepath.Join(disk, "data")}})
		succeeds(t, b.Run("", "topic", "create", "s/kept"))
		succeeds(t, b.Run("", "topic", "create", "s/junk"))
		p := &rawProducer{acknowledged: map[string]int{}}
		p.connect(t, b)
		if outcome := p.send("kept"); outcome != wire.StatusOK {
			t.Fatalf("a send to an empty disk got %v", outcome)
		}
		p.fill("junk", diskMiB)

		for _, end := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			b.Stop(end)
			b.Restart()
			p.connect(t, b)
			p.fill("junk", 1)
			p.wantAllStored(t, b, "junk")
		}
		check(t, connect(t, b).Partition("s", "kept", 0).StoreOffset(patient(t), "reader", 0))
		succeeds(t, b.Run("", "topic", "delete", "s/junk", "--yes"))
		galgotest.Until(t, "sends resume", func() bool { return p.send("kept") == wire.StatusOK })

		// Another program takes the broker's reserve too, down to the last byte.
		reader := connect(t, b)
		check(t, reader.Ping(patient(t)))
		other := filepath.Join(disk, "other")
		if err := os.WriteFile(other, make([]byte, diskMiB<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		p.fill("kept", 1)
		var polled client.Polled
		check(t, reader.Partition("s", "kept", 0).Poll(patient(t), client.PollRequest{From: client.First()}, &polled))
		if len(polled.Messages) == 0 {
			t.Error("a read gave nothing")
		}
		check(t, os.Remove(other))
		galgotest.Until(t, "sends resume again", func() bool { return p.send("kept") == wire.StatusOK })
		p.wantAllStored(t, b, "kept")
	})
}

func TestTheBrokerKeepsToItsCgroupsMemoryLimit(t *testing.T) {
	galgotest.WithOwnMounts(t, func(mounts galgotest.Mounts) {
		const limit = 128 << 20
		// The limit is only read, from files that stand in for those of either version.
		own, err := os.ReadFile("/proc/self/cgroup")
		check(t, err)
		mounts.Tmpfs("/sys/fs/cgroup", 1<<20)
		for _, group := range regexp.MustCompile(`(?m)^\d+:(memory|):(.*)$`).FindAllStringSubmatch(string(own), -1) {
			dir := filepath.Join("/sys/fs/cgroup", group[1], group[2])
			check(t, os.MkdirAll(dir, 0o755))
			for _, root := range []string{dir, filepath.Join("/sys/fs/cgroup", group[1])} {
				for _, name := range []string{"memory.max", "memory.limit_in_bytes"} {
					check(t, os.WriteFile(filepath.Join(root, name), fmt.Appendln(nil, limit), 0o644))
				}
				check(t, os.WriteFile(filepath.Join(root, "memory.stat"), fmt.Appendln(nil, "hierarchical_memory_limit", limit), 0o644))
			}
		}
		b := startWithTopic(t, "s/t")
		if heeded := b.Metrics()["go_gc_gomemlimit_bytes"]; heeded != limit/4*3 {
			t.Errorf("the collector's limit is %v", heeded)
		}
		succeeds(t, b.Run("one\n", "produce", "s/t"))
		mentions(t, succeeds(t, b.Run("", "consume", "s/t")), "one")

		b.Options.Env = []string{"GOMEMLIMIT=64MiB"}
		b.Restart()
		if heeded := b.Metrics()["go_gc_gomemlimit_bytes"]; heeded != 64<<20 {
			t.Errorf("with GOMEMLIMIT, the collector's limit is %v", heeded)
		}
	})
}
