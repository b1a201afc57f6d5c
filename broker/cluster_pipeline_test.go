package broker_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAReplyIsNotHeldWhileTheNextRequestAwaitsTheCatalog(t *testing.T) {
	c := clustertest.Start(t, "a")
	v, other := dialNode(c, "a", wire.V012, "t").create(1), dialNode(c, "a", wire.V012, "t")
	streams := 0
	advance := func() (position uint64) {
		streams++
		return other.insist(wire.CommandCreateStream, &wire.CreateStream{Name: "s" + strconv.Itoa(streams)}).Commit
	}
	poll := &wire.Poll{OffsetRef: wire.OffsetRef{Consumer: reader, TopicRef: wire.TopicRef{Stream: shop, Topic: shop}, HasPartition: true}, Strategy: wire.Strategy{Kind: wire.FromFirst}, Count: 1}
	// What the poll waits for comes only after the ping's reply. A slow machine may need several tries.
	c.Await("a poll that did not have to give up first", func() bool {
		v.Fence.MetadataOp = 0
		ping := v.Frame(wire.CommandPing, nil)
		v.Fence.MetadataOp = advance() + 1
		v.Post(slices.Concat(ping, v.Frame(wire.CommandPoll, poll)))
		v.Next()
		advance()
		return v.Next().Outcome != wire.StatusNotAccepted
	})
}
