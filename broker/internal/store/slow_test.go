package store_test

import (
	"math"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const syncTime = 200 * time.Millisecond

type slowDisk struct{ vfs.OS }

type slowFile struct{ vfs.File }

func (d slowDisk) Create(path string) (vfs.File, error) {
	file, err := d.OS.Create(path)
	return slowFile{file}, err
}

func (d slowDisk) Open(path string) (vfs.File, error) {
	file, err := d.OS.Open(path)
	return slowFile{file}, err
}

func (slowFile) Sync() error {
	time.Sleep(syncTime)
	return nil
}

func TestASlowDiskSlowsProducersWithinTheBudget(t *testing.T) {
	const (
		budget           = 4 << 20
		producers, sends = 8, 32
		size             = 100_000
	)
	store.SetDisk(t, slowDisk{})
	synctest.Test(t, func(t *testing.T) {
		debug.SetMemoryLimit(8 * budget)
		b := brokertest.Start(t, brokertest.InMemory())
		debug.SetMemoryLimit(math.MaxInt64)
		admin := b.Client()
		if _, err := admin.CreateStream(t.Context(), "s"); err != nil {
			t.Fatal(err)
		}
		if _, err := admin.CreateTopic(t.Context(), "s", "t", 1, map[string]string{"durability": "persisted"}); err != nil {
			t.Fatal(err)
		}
		send := &wire.Send{
			TopicRef:     wire.TopicRef{Stream: wire.Identifier{Name: "s"}, Topic: wire.Identifier{Name: "t"}},
			Partitioning: wire.Partitioning{Kind: wire.PartitionByID}, Count: 1, Batch: peer.Batch(wire.BatchHeader{}, strings.Repeat("x", size)),
		}
		var peers []*peer.Peer
		for range producers {
			peers = append(peers, peer.Dial(t, b.Dial, wire.V011).Login(brokertest.Username, brokertest.Password))
		}
		var taken atomic.Int64
		for _, p := range peers {
			go func() {
				for range sends {
					if _, err := p.Conn.Write(p.Frame(wire.CommandSend, send)); err == nil {
						taken.Add(1)
					}
				}
			}()
		}

		began := time.Now()
		for answered := 0; answered < producers*sends; time.Sleep(syncTime / 2) {
			synctest.Wait()
			answered = 0
			for _, p := range peers {
				answered += p.Unread()
			}
			if held := (int(taken.Load()) - answered) * size; held > budget+size {
				t.Fatalf("the broker has taken %d bytes that it has not answered", held)
			}
			if time.Since(began) > time.Minute {
				t.Fatalf("only %d sends were answered", answered)
			}
		}
		if took, least := time.Since(began), producers*sends*size/(budget+size)*syncTime; took < least {
			t.Errorf("the producers took %v, and the disk needs %v", took, least)
		}
		for _, p := range peers {
			for range sends {
				if outcome := p.Next().Outcome; outcome != wire.StatusOK {
					t.Fatalf("a send got %v", outcome)
				}
			}
		}
	})
}
