package dispatch_test

import (
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAnOptionWithNoEffectSaysSo(t *testing.T) {
	var specs wire.OptionSpecs
	root(t, brokertest.Start(t), wire.V012).Do(wire.CommandDescribeOptions, new(wire.ScopeTopic), &specs)
	var effective, inert []string
	for _, spec := range specs {
		if strings.Contains(spec.Description, "Inert:") {
			inert = append(inert, spec.Key)
		} else if spec.Flags&wire.OptionReadOnly == 0 {
			effective = append(effective, spec.Key)
		}
	}
	equal(t, "inert", inert, words("compression_algorithm messages_required_to_save size_of_messages_required_to_save preallocate_segments"))
	// An option joins these with a test of its effect.
	equal(t, "effective", effective,
		words("name message_expiry max_topic_size segment_size durability consumer_offset_durability partition_resize_policy replication_factor tiering"))
}

func TestOpenSegmentsDecidesHowOftenOneIsReopened(t *testing.T) {
	const segments = 8
	opensWith := func(openSegments int) float64 {
		b := brokertest.Start(t, brokertest.Configure(func(c *config.Config) { c.Kernel.OpenSegments = openSegments }))
		u := root(t, b, wire.V012).withTopic(1, "segment_size=1MiB")
		for range segments + 1 {
			u.send(0, strings.Repeat("x", 1<<20))
		}
		for i := range uint64(4 * segments) {
			u.poll(polling(asSingle, 0, wire.Strategy{Kind: wire.FromOffset, Value: i % segments}, 1))
		}
		return b.Status().Metrics["galgo_kernel_segment_opens_total"]
	}
	if few, many := opensWith(1), opensWith(64); few <= many {
		t.Errorf("%v opens with room for one, and %v with room for all", few, many)
	}
}
