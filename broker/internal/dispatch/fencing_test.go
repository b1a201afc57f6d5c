package dispatch_test

import (
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestAnOldStyleCommitFromBeforeAPurgeSkipsNothing(t *testing.T) {
	b := brokertest.Start(t)
	admin := root(t, b, wire.V011).withTopic(1).withGroup()
	admin.send(0, "a", "b")
	u := member(t, b, wire.V011)
	u.poll(polling(asGroup, 0, fromNext, 9))
	admin.Do(wire.CommandPurgeTopic, &theTopic, nil)
	admin.send(0, "c", "d", "e")
	u.expectRefusedCommit(0, 1)
	equal(t, "read", u.poll(polling(asGroup, 0, fromNext, 9)), words("c d e"))
	u.Do(wire.CommandStoreOffset, storing(asGroup, 0, 2), nil)
}

func TestARepeatOfTheCommitThatEndedAHandoverGetsItsReceipt(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		owner, heir := handingOver(t, brokertest.Start(t), dialect)
		commit := owner.Frame(wire.CommandStoreOffset, storing(asGroup, 1, 1))
		first := owner.Exchange(commit)
		equal(t, "the heir reads", heir.poll(committing(polling(asGroup, 1, fromNext, 9))), words("c"))
		equal(t, "the repeat", owner.Exchange(commit), first)
		owner.expectRefusedCommit(1, 0)
		equal(t, "the stored offset", heir.stored(asGroup, 1), 2)
	})
}

// Iggy's reader syncs each second and commits on what it learns. Its client's
// heartbeat syncs too, and prompts no commit.
func TestAHeartbeatsSyncDoesNotCostAReaderItsCommit(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		owner, heir := handingOver(t, b, wire.V012)
		owner.assigned()
		pass(time.Second)
		owner.assigned()
		owner.Do(wire.CommandStoreOffset, storing(asGroup, 1, 0), nil)
		pass(time.Second)
		owner.assigned()
		equal(t, "the heir reads", heir.poll(polling(asGroup, 1, fromNext, 9)), words("b c"))
	})
}

func TestAResetOfOnePartitionDisturbsNoOther(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		admin := root(t, b, wire.V012).withTopic(2).withGroup()
		u := member(t, b, wire.V012)
		u.Post(u.Frame(wire.CommandLongPoll, waiting(polling(asGroup, 1, fromNext, 1), 20*time.Second)))
		pass(time.Second)
		admin.Do(wire.CommandResetGroup, &wire.ResetGroup{GroupRef: theGroup, To: wire.ResetToEnd, Partitions: []uint32{0}}, nil)
		admin.send(1, "a")
		equal(t, "read", u.polled(u.Next()), words("a"))
	})
}

func TestAMemberThatMayNoLongerReadLosesItsPartitions(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
			admin, tested := withTested(t, b, dialect)
			admin.withTopic(2).withGroup().permit(&wire.Permissions{Global: wire.ReadTopics})
			tested.Do(wire.CommandJoinGroup, &theGroup, nil)
			other := member(t, b, dialect)
			admin.permit(&wire.Permissions{Global: wire.PollMessages})
			pass(2 * time.Second)
			equal(t, "while it may still poll", other.assigned(), "[1]")
			admin.permit(nil)
			pass(2 * time.Second)
			equal(t, "once it may not", other.assigned(), "[0 1]")
		})
	})
}
