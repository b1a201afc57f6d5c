package store_test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// heldDisk makes no partition's directory until released is closed.
type heldDisk struct {
	vfs.OS
	released chan struct{}
}

func (d heldDisk) Mkdir(path string) error {
	if strings.Contains(path, "/partitions/") {
		<-d.released
	}
	return d.OS.Mkdir(path)
}

func TestSendsOfSeveralConnectionsAwaitABuildInOrderOfArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := heldDisk{released: make(chan struct{})}
		release := sync.OnceFunc(func() { close(disk.released) })
		defer release()
		store.SetDisk(t, disk)
		b := brokertest.Start(t, brokertest.InMemory())
		var peers []*peer.Peer
		for range 3 {
			peers = append(peers, peer.Dial(t, b.Dial, wire.V011).Login(brokertest.Username, brokertest.Password))
		}
		topic := wire.TopicRef{Stream: wire.Identifier{Name: "s"}, Topic: wire.Identifier{Name: "t"}}
		peers[0].Do(wire.CommandCreateStream, &wire.CreateStream{Name: "s"}, nil)
		peers[0].Do(wire.CommandCreateTopic, &wire.CreateTopic{Stream: topic.Stream, Name: "t", Partitions: 1}, nil)

		var senders []*peer.Peer
		send := func(p *peer.Peer) {
			p.Post(p.Frame(wire.CommandSend, &wire.Send{
				TopicRef: topic, Partitioning: wire.Partitioning{Kind: wire.PartitionByID},
				Count: 1, Batch: peer.Batch(wire.BatchHeader{}, strconv.Itoa(len(senders))),
			}))
			senders = append(senders, p)
		}
		for _, i := range []int{2, 0, 1, 1, 0, 2, 2, 1, 0} {
			send(peers[i])
			synctest.Wait()
		}
		if slices.ContainsFunc(peers, func(p *peer.Peer) bool { return p.Unread() > 0 }) {
			t.Fatal("a send was answered before the build")
		}
		release()
		send(peers[1])
		for arrival, p := range senders {
			var sent wire.Sent
			if p.Decode(p.Next(), &sent); sent[0].BaseOffset != uint64(arrival) {
				t.Errorf("send %d got offset %d", arrival, sent[0].BaseOffset)
			}
		}
	})
}
