package dispatch_test

import (
	"fmt"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestEachDurabilityDecidesWhetherItsOwnWritesAreSynced(t *testing.T) {
	const persisted, replicated = "persisted", "replicated"
	syncs := map[string]float64{persisted: 1, replicated: 0}
	for _, modes := range []struct{ sends, offsets string }{{persisted, replicated}, {replicated, persisted}} {
		for source, given := range map[string]struct {
			defaults config.Topics
			options  []string
		}{
			"the configuration": {defaults: config.Topics{Durability: modes.sends, ConsumerOffsetDurability: modes.offsets}},
			"options over it": {
				config.Topics{Durability: modes.offsets, ConsumerOffsetDurability: modes.sends},
				[]string{"durability=" + modes.sends, "consumer_offset_durability=" + modes.offsets},
			},
		} {
			t.Run(fmt.Sprint(modes.sends, " sends from ", source), func(t *testing.T) {
				onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
					u := root(t, b, wire.V012).withTopic(1, given.options...)
					syncsOf := func(command wire.Command, body wire.Body) float64 {
						before := b.Status().Metrics["galgo_kernel_syncs_total"]
						u.Do(command, body, nil)
						return b.Status().Metrics["galgo_kernel_syncs_total"] - before
					}
					equal(t, "syncs of a send", syncsOf(wire.CommandSend, sending(0, "x")), syncs[modes.sends])
					equal(t, "syncs of a commit", syncsOf(wire.CommandStoreOffset, storing(asSingle, 0, 0)), syncs[modes.offsets])
				}, brokertest.Configure(func(c *config.Config) { c.Topics = given.defaults }))
			})
		}
	}
}
