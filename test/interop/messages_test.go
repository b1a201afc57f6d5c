//go:build interop

package interop

import (
	"slices"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func TestEveryClientReadsWhatEachWrote(t *testing.T) {
	eachClient(t, allClients, func(t *testing.T, broker *galgotest.Broker, writer *driver) {
		writer.createTopic(2)
		// The middle batch is a megabyte, which is far into sendfile's range.
		batches := [][]message{messages(0, 5, 0), messages(5, 1000, 1000), messages(1005, 5, 0)}
		for _, batch := range batches {
			writer.write("send", 1, batch)
		}
		all := slices.Concat(batches...)

		readAll := func() {
			for _, name := range allClients {
				reader := connect(t, name, broker.Addr)
				reader.wantRead(request{Op: "poll", Partition: 1, From: "first", Count: 2000}, all)
				reader.wantRead(request{Op: "poll", Partition: 1, From: "last", Count: 7}, all[1003:])
				reader.wantRead(request{Op: "poll", Partition: 0, From: "first", Count: 1}, nil)
				for _, slice := range [][2]int{{0, 2}, {1, 2}, {3, 5}, {3, 8}, {5, 1005}, {300, 700}, {900, 1007}} {
					from, to := slice[0], slice[1]
					reader.wantRead(request{Op: "poll", Partition: 1, Offset: uint64(from), Count: to - from}, all[from:to])
				}
				reader.wantRead(request{Op: "poll", Partition: 1, Offset: 1010, Count: 1}, nil)
			}
		}
		readAll()
		// A new process reads what it did not write by another path.
		wantEqual(t, "exit status", broker.Stop(syscall.SIGTERM), 0)
		broker.Restart()
		readAll()
	})
}

func TestClientsShareOnePartition(t *testing.T) {
	broker := startBroker(t)
	var clients []*driver
	for _, name := range allClients {
		clients = append(clients, connect(t, name, broker.Addr))
	}
	clients[0].createTopic(1)
	all := messages(0, 18, 0)
	for i := range 6 {
		clients[i%3].write("send", 0, all[3*i:3*i+3])
	}
	for _, reader := range clients {
		reader.wantRead(request{Op: "poll", From: "first", Count: 100}, all)
	}
}

func TestClientsAgreeOnAKeysPartition(t *testing.T) {
	eachClient(t, allClients, func(t *testing.T, _ *galgotest.Broker, d *driver) {
		const hashOfKey, partitions = 0xb3d93ae0, 13
		d.createTopic(partitions)
		sent := d.do(request{Op: "send", Key: "key", Messages: messages(0, 1, 0)})
		wantEqual(t, "partition", sent.Partition, hashOfKey%partitions)
		d.wantRead(request{Op: "poll", Partition: sent.Partition, Count: 10}, messages(0, 1, 0))
	})
}

func TestStoredOffsetsAreShared(t *testing.T) {
	eachClient(t, allClients, func(t *testing.T, broker *galgotest.Broker, d *driver) {
		all := messages(0, 10, 0)
		d.createTopic(1)
		d.write("send", 0, all)
		d.wantStored("billing", nil)
		d.do(request{Op: "store_offset", Consumer: "billing", Offset: 3})
		for _, name := range allClients {
			reader := connect(t, name, broker.Addr)
			reader.wantRead(request{Op: "poll", Consumer: "billing", From: "next", Count: 2}, all[4:6])
			reader.wantStored("billing", &all[3].Offset)
			reader.wantStored("audit", nil)
		}
	})
}

func TestAutoCommitSurvivesAKill(t *testing.T) {
	eachClient(t, outsideClients, func(t *testing.T, broker *galgotest.Broker, d *driver) {
		all := messages(0, 10, 0)
		d.createTopic(1)
		d.write("send", 0, all)
		next := request{Op: "poll", Consumer: "billing", From: "next", Count: 4, AutoCommit: true}
		d.wantRead(next, all[:4])
		d.wantRead(next, all[4:8])

		broker.Restart()
		d = connect(t, d.name, broker.Addr)
		d.wantStored("billing", &all[7].Offset)
		d.wantRead(next, all[8:])
		d.wantRead(next, nil)
		d.wantStored("billing", &all[9].Offset)
	})
}
