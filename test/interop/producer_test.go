//go:build interop

package interop

import (
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func TestProducerCreatesItsTopicAndBalances(t *testing.T) {
	eachClient(t, outsideClients, func(t *testing.T, broker *galgotest.Broker, d *driver) {
		const partitions = 3
		d.do(request{Op: "open_producer", Partitions: partitions, Balanced: true})
		var want [partitions][]message
		for turn := range 2 * partitions {
			batch := messages(turn/partitions*4, 4, turn)
			sent := d.do(request{Op: "produce", Messages: batch})
			wantOffset(t, "confirmed offset", sent.Offset, &batch[0].Offset)
			want[sent.Partition] = append(want[sent.Partition], batch...)
		}
		reader := connect(t, ours, broker.Addr)
		for partition := range uint32(partitions) {
			reader.wantRead(request{Op: "poll", Partition: partition, Count: 100}, want[partition])
		}
	})
}

func TestBackgroundProducerFlushesOnShutdown(t *testing.T) {
	eachClient(t, outsideClients, func(t *testing.T, broker *galgotest.Broker, d *driver) {
		all := messages(0, 2500, 100)
		d.do(request{Op: "open_producer", Background: true})
		for batch := range slices.Chunk(all, 25) {
			d.do(request{Op: "produce", Messages: batch})
		}
		d.do(request{Op: "close_producer"})
		connect(t, ours, broker.Addr).wantRead(request{Op: "poll", Count: 5000}, all)
	})
}
