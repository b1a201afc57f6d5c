package test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// Each of these does its work at a usual size and at ten times that, on a new
// broker each time. Give -benchtime 1x. -short divides the sizes by 100.

func atTwoSizes(b *testing.B, usual int, work func(*scaled, int)) {
	if testing.Short() {
		usual = max(usual/100, 1)
	}
	for _, size := range []int{usual, 10 * usual} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				s := &scaled{B: b, broker: galgotest.Start(b, galgotest.Options{RootPassword: password})}
				s.admin = galgotest.Connect(b, s.broker)
				_, err := s.admin.CreateStream(b.Context(), "s")
				check(b, err)
				work(s, size)
				s.admin.Close()
				s.broker.Kill()
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

type scaled struct {
	*testing.B
	broker *galgotest.Broker
	admin  *client.Client
}

// step reports a step's time, and the peak memory of the process that ended it.
func (s *scaled) step(name string, do func()) {
	began := time.Now()
	do()
	s.ReportMetric(time.Since(began).Seconds(), name+"-s")
	process, err := procfs.NewProc(s.broker.PID())
	check(s, err)
	status, err := process.NewStatus()
	check(s, err)
	s.ReportMetric(float64(status.VmHWM)/1e6, name+"-peak-MB")
}

func (s *scaled) restart() {
	s.broker.Stop(syscall.SIGKILL)
	s.step("restart", s.broker.Restart)
}

func (s *scaled) readAll(want int) {
	consumer, err := s.admin.NewConsumer(s.Context(), client.ConsumerConfig{Stream: "s", Topic: "t", StopAtEnd: true})
	for read := 0; ; {
		check(s, err)
		var polled []client.Message
		if polled, err = consumer.Poll(s.Context()); errors.Is(err, io.EOF) && read == want {
			return
		}
		read += len(polled)
	}
}

func BenchmarkScalePartitions(b *testing.B) {
	atTwoSizes(b, 1000, func(s *scaled, partitions int) {
		s.step("write", func() {
			_, err := s.admin.CreateTopic(s.Context(), "s", "t", 0, nil)
			check(s, err)
			for left := partitions; left > 0; left -= 1000 {
				check(s, s.admin.CreatePartitions(s.Context(), "s", "t", uint32(min(left, 1000))))
			}
			var writers errgroup.Group
			writers.SetLimit(32)
			for id := range uint32(partitions) {
				batch := batchOf(s.B, 1, 100)
				writers.Go(func() error {
					_, err := s.admin.Partition("s", "t", id).Send(s.Context(), batch)
					return err
				})
			}
			check(s, writers.Wait())
		})
		s.restart()
		s.step("read", func() { s.readAll(partitions) })
	})
}

// BenchmarkScaleConnections takes fewer if the limit on open files is under 21,000.
func BenchmarkScaleConnections(b *testing.B) {
	probe := galgotest.Start(b, galgotest.Options{RootPassword: password})
	room := int(probe.Metrics()["galgo_max_connections"]) - 10
	probe.Kill()
	atTwoSizes(b, min(1000, room/100*10), func(s *scaled, connections int) {
		_, err := s.admin.CreateTopic(s.Context(), "s", "t", 10, nil)
		check(s, err)
		var peers []*peer.Peer
		inRounds := func(request func(*peer.Peer) []byte) {
			const atOnce = 500
			for from := 0; from < connections; from += atOnce {
				to := min(from+atOnce, connections)
				for len(peers) < to {
					peers = append(peers, peer.Dial(s, s.broker.Dial, wire.V011))
				}
				for _, p := range peers[from:to] {
					p.Post(request(p))
				}
				for _, p := range peers[from:to] {
					if reply := p.Next(); reply.Closed || reply.Outcome != wire.StatusOK {
						s.Fatalf("got %+v", reply)
					} else if p.Session == 0 {
						var loggedIn wire.LoggedIn
						p.Decode(reply, &loggedIn)
						p.Session = loggedIn.Session
					}
				}
			}
		}
		s.step("login", func() {
			inRounds(func(p *peer.Peer) []byte {
				return p.Frame(wire.CommandLogin, &wire.Login{SDK: peer.SDK, Username: galgotest.RootUser, Secret: password})
			})
		})
		send := &wire.Send{
			TopicRef:     wire.TopicRef{Stream: wire.Identifier{Name: "s"}, Topic: wire.Identifier{Name: "t"}},
			Partitioning: wire.Partitioning{Kind: wire.PartitionBalanced}, Count: 1, Batch: peer.Batch(wire.BatchHeader{}, "one"),
		}
		s.step("write", func() { inRounds(func(p *peer.Peer) []byte { return p.Frame(wire.CommandSend, send) }) })
		s.readAll(connections)
	})
}

// BenchmarkScaleLog has its sizes in MB.
func BenchmarkScaleLog(b *testing.B) {
	atTwoSizes(b, 2000, func(s *scaled, megabytes int) {
		_, err := s.admin.CreateTopic(s.Context(), "s", "t", 1, map[string]string{"durability": "replicated"})
		check(s, err)
		partition, batch := s.admin.Partition("s", "t", 0), batchOf(s.B, 1000, 1000)
		stop := s.keepOutOfPageCache()
		defer stop()
		s.step("write", func() {
			for range megabytes {
				_, err := partition.Send(s.Context(), batch)
				check(s, err)
			}
			syscall.Sync()
		})
		s.restart()
		s.uncache()
		s.step("read", func() { s.readAll(1000 * megabytes) })
	})
}

// keepOutOfPageCache treats both sizes alike. Otherwise the smaller log stays in
// memory, and only the larger pays for a virtual machine's first use of each page.
func (s *scaled) keepOutOfPageCache() (stop func()) {
	var dropper sync.WaitGroup
	stopped := make(chan struct{})
	dropper.Go(func() {
		for ticks := time.Tick(250 * time.Millisecond); ; s.uncache() {
			select {
			case <-ticks:
			case <-stopped:
				return
			}
		}
	})
	return func() {
		close(stopped)
		dropper.Wait()
	}
}

func (s *scaled) uncache() {
	_ = filepath.WalkDir(s.broker.DataDir, func(path string, _ fs.DirEntry, _ error) error {
		if file, err := os.Open(path); err == nil { // files come and go meanwhile
			_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
			_ = file.Close()
		}
		return nil
	})
}
