package broker_test

import (
	"math"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestClusterCountsAForwardedReadAgainstTheBudgetUnlessItIsIdle(t *testing.T) {
	limit := debug.SetMemoryLimit(128 << 20) // so that a reply may hold 2 MiB
	defer debug.SetMemoryLimit(limit)
	c := clustertest.Start(t, abc...)
	debug.SetMemoryLimit(limit)
	local := dialNode(c, "b", wire.V011, "backlog").create(3, "replication_factor=1", "durability=replicated")
	remote := dialNode(c, "b", wire.V011, "faraway").create(3, "replication_factor=1")
	here, there := local.ledBy(c, "b"), remote.ledBy(c, "a")
	for range 60 {
		local.send(here, slices.Repeat([]string{strings.Repeat("x", 1000)}, 40)...)
	}
	everything := func(v visitor, partition uint32) *wire.Poll {
		return &wire.Poll{OffsetRef: v.place(reader, partition), Strategy: wire.Strategy{Kind: wire.FromFirst}, Count: math.MaxUint32}
	}
	localReply := func() uint32 {
		var polled wire.Polled
		local.Decode(local.Call(wire.CommandPoll, everything(local, here)), &polled)
		return polled.Count
	}

	alone, trap := localReply(), c.TrapCall("faraway")
	remote.Post(remote.Frame(wire.CommandPoll, everything(remote, there)))
	c.Await("the forwarded poll", trap.Sprung)
	if beside := localReply(); beside >= alone || beside < alone/2 {
		t.Errorf("a reply has %d messages beside a forwarded read, and %d alone", beside, alone)
	}
	trap.Release()
	wantSame(t, "the forwarded poll", remote.Next().Outcome, wire.StatusOK)
	c.Await("the budget to be free again", func() bool { return localReply() == alone })

	// A long poll is sent a second time if it has to wait.
	idle := peer.Dial(t, c.Broker("b").Dialer(clustertest.Username), wire.V012).Login("any", "any")
	idle.Fence.Incarnation = dialNode(c, "a", wire.V012, "faraway").describe().Partitions[there].Fence.Incarnation
	first := c.TrapCall("faraway")
	idle.Post(idle.Frame(wire.CommandLongPoll, &wire.LongPoll{Poll: *everything(remote, there), WaitMicros: 25e6, TimeoutMicros: 30e6, MinCount: 1, MaxBytes: 8 << 20}))
	c.Await("the forwarded long poll", first.Sprung)
	second := c.TrapCall("faraway")
	first.Release()
	c.Await("its wait", second.Sprung)
	wantSame(t, "messages in a reply beside an idle long poll", localReply(), alone)
	second.Release()
	remote.send(there, "awaited")
	var polled wire.Polled
	idle.Decode(idle.Next(), &polled)
	wantSame(t, "messages in the long poll's reply", polled.Count, 1)
}
