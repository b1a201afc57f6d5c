//go:build interop

package interop

import "testing"

// These cover what only protocol 0.12 has: the Rust SDK's idempotent producer
// and its consumer outside a group, and sessions that outlive a connection.

func TestRustProducerAndConsumer(t *testing.T) {
	broker := startBroker(t)
	producer, consumer := connect(t, rust, broker.Addr), connect(t, rust, broker.Addr)
	all := messages(0, 3000, 1000)
	producer.do(request{Op: "open_producer"})
	producer.write("produce", 0, all[:10])

	open := request{Op: "open_consumer", Consumer: "billing", From: "next", AutoCommit: true}
	consumer.do(open)
	consumer.wantRead(request{Op: "consume", Count: 10}, all[:10])
	// It now waits at the end, and the backlog is more than one fetch may carry.
	consumer.start(request{Op: "consume", Count: 2000})
	producer.write("produce", 0, all[10:1010])
	producer.write("produce", 0, all[1010:2010])
	wantMessages(t, "after waiting", consumer.succeed("consume").Messages, all[10:2010])
	consumer.do(request{Op: "close_consumer"})
	producer.wantStored("billing", &all[2009].Offset)

	producer.write("produce", 0, all[2010:])
	consumer.do(open)
	consumer.wantRead(request{Op: "consume", Count: 990}, all[2010:])
	// The Python SDK would refuse a batch that still had its producer section.
	connect(t, python, broker.Addr).wantRead(request{Op: "poll", Offset: 5, Count: 10}, all[5:15])
}

func TestRustConsumerReadsEveryPartition(t *testing.T) {
	broker := startBroker(t)
	writer, consumer := connect(t, python, broker.Addr), connect(t, rust, broker.Addr)
	writer.createTopic(3)
	consumer.do(request{Op: "open_consumer", Partitions: 3, From: "first"})
	for partition := range 3 {
		batch := messages(0, 4, partition)
		writer.write("send", uint32(partition), batch)
		consumer.wantRead(request{Op: "consume", Count: 4}, batch)
	}
}

func TestRustResendIsStoredOnce(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, op string
		restart  bool
	}{
		{"plain send, new connection", "send", false},
		{"idempotent producer, new connection", "produce", false},
		{"idempotent producer, new process", "produce", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			broker := startBroker(t)
			relay := startRelay(t, broker.Addr)
			d := connect(t, rust, relay.addr)
			all := messages(0, 9, 0)
			d.do(request{Op: "open_producer"})
			d.write(test.op, 0, all[:3])
			relay.loseReply(func() { d.start(request{Op: test.op, Messages: all[3:6]}) }, func() {
				if test.restart {
					broker.Restart()
				}
			})
			wantOffset(t, "offset of the resent batch", d.succeed(test.op).Offset, &all[3].Offset)
			d.write(test.op, 0, all[6:])
			d.wantRead(request{Op: "poll", Count: 100}, all)
		})
	}
}

func TestRustCarriesOnAcrossARestart(t *testing.T) {
	broker := startBroker(t)
	d := connect(t, rust, broker.Addr)
	all := messages(0, 9, 0)
	d.do(request{Op: "open_producer"})
	d.write("produce", 0, all[:3])
	d.do(request{Op: "open_consumer", From: "first"})
	d.wantRead(request{Op: "consume", Count: 3}, all[:3])

	broker.Restart()
	d.write("produce", 0, all[3:6])
	d.write("send", 0, all[6:])
	d.wantRead(request{Op: "consume", Count: 6}, all[3:])
	d.do(request{Op: "create_topic", Topic: "later", Partitions: 1})
}

// A purge halts the consumer on each partition where it holds a position, until
// the application seeks. The producer notices nothing.
func TestRustConsumerAfterAPurge(t *testing.T) {
	broker := startBroker(t)
	d := connect(t, rust, broker.Addr)
	before, after := messages(0, 3, 0), messages(0, 5, 1)
	d.do(request{Op: "open_producer"})
	d.write("produce", 0, before)
	d.do(request{Op: "open_consumer", From: "first"})
	d.wantRead(request{Op: "consume", Count: 3}, before)

	connect(t, ours, broker.Addr).do(request{Op: "purge_topic"})
	d.write("produce", 0, after)
	d.refused(request{Op: "consume", Count: 1}, "history")
	d.do(request{Op: "seek", From: "first"})
	d.wantRead(request{Op: "consume", Count: 5}, after)
}
