package broker_test

import (
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/clustertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestClusterGivesAResendItsFirstOffsetAfterAFailover(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, abc...)
	old := dialNode(c, "b", wire.V011, "t").create(1)
	old.send(0, "before")
	native := dialNode(c, "b", wire.V012, "t")
	c.Await("node a to lead", func() bool {
		_, leader := native.route(0)
		return leader == "a"
	})
	native.Fence.Incarnation = native.describe().Partitions[0].Fence.Incarnation
	frame := native.Frame(wire.CommandSend, native.sending(0, "once"))

	// deliver takes the session to the partition's leader, as a client does.
	deliver := func() (offset uint64) {
		var reply peer.Reply
		c.Await("the leader to answer", func() bool {
			_, leader := native.route(0)
			there := peer.Dial(t, c.Dialer(leader), wire.V012)
			there.Client, there.Session, there.Secret = native.Client, native.Session, native.Secret
			if there.Rebind() != wire.StatusOK {
				return false
			}
			reply = there.Exchange(frame)
			return reply.Outcome == wire.StatusOK
		})
		var sent wire.Sent
		native.Decode(reply, &sent)
		return sent[0].BaseOffset
	}
	wantSame(t, "the first offset", deliver(), 1)
	c.Kill("a")
	old.send(0, "after")
	c.Await("another leader", func() bool {
		_, leader := native.route(0)
		return leader != "a"
	})
	wantSame(t, "the resend's offset", deliver(), 1)
	wantSame(t, "messages", old.all(0), []string{"before", "once", "after"})
}
