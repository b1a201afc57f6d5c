package dispatch_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestJoiningAndLeavingNameWhatIsMissing(t *testing.T) {
	overEachTransport(t, func(t *testing.T, b *brokertest.Broker, dial peer.Dialer) {
		root(t, b, wire.V012).withTopic(1).withGroup()
		inBothDialects(t, func(t *testing.T, dialect wire.Dialect) { checkMembershipStatuses(t, dial, dialect) })
	})
}

func checkMembershipStatuses(t *testing.T, dial peer.Dialer, dialect wire.Dialect) {
	p := peer.Dial(t, dial, dialect).Login(brokertest.Username, brokertest.Password)
	for _, missing := range []wire.Identifier{named("missing"), {ID: 99}} {
		for want, ref := range map[wire.Status]wire.GroupRef{
			1009: {TopicRef: wire.TopicRef{Stream: missing, Topic: theTopic.Topic}, Group: theGroup.Group},
			2010: {TopicRef: wire.TopicRef{Stream: theStream, Topic: missing}, Group: theGroup.Group},
			5000: {TopicRef: theTopic, Group: missing},
		} {
			p.Expect(want, wire.CommandJoinGroup, &ref)
			p.Expect(want, wire.CommandLeaveGroup, &ref)
			p.Expect(want, wire.CommandDeleteGroup, &ref)
			equal(t, "a sync", len(p.Expect(wire.StatusOK, wire.CommandSyncGroup, &ref).Payload), 0)
		}
	}
	p.Expect(5006, wire.CommandLeaveGroup, &theGroup)
	p.Expect(wire.StatusOK, wire.CommandJoinGroup, &theGroup)
	p.Expect(wire.StatusOK, wire.CommandJoinGroup, &theGroup)
	p.Expect(wire.StatusOK, wire.CommandLeaveGroup, &theGroup)
	p.Expect(5006, wire.CommandLeaveGroup, &theGroup)
}

func member(t *testing.T, b *brokertest.Broker, dialect wire.Dialect) user {
	t.Helper()
	u := root(t, b, dialect).routed()
	u.Do(wire.CommandJoinGroup, &theGroup, nil)
	return u
}

func (u user) assigned() string {
	u.T.Helper()
	var assignment wire.Assignment
	u.Do(wire.CommandSyncGroup, &theGroup, &assignment)
	return fmt.Sprint(assignment.Partitions)
}

// isRefusedReading says whether the broker tells a member that a partition is not its to read.
func (u user) isRefusedReading(partition uint32) bool {
	u.T.Helper()
	reply := u.Call(wire.CommandPoll, polling(asGroup, partition, fromNext, 1))
	if u.Dialect != wire.V011 {
		return reply.Status == wire.StatusPartitionNotOwned
	}
	var polled wire.Polled
	u.Decode(reply, &polled)
	return polled.Partition == wire.ResyncPartition
}

func (u user) expectRefusedCommit(partition uint32, offset uint64) {
	u.T.Helper()
	want := map[wire.Dialect]wire.Status{wire.V011: wire.StatusNotFound, wire.V012: wire.StatusPartitionNotOwned}
	u.Expect(want[u.Dialect], wire.CommandStoreOffset, storing(asGroup, partition, offset))
}

// handingOver has an owner read two messages of partition 1, and then an heir join.
func handingOver(t *testing.T, b *brokertest.Broker, dialect wire.Dialect) (owner, heir user) {
	root(t, b, dialect).withTopic(2).withGroup().send(1, words("a b c")...)
	owner = member(t, b, dialect)
	equal(t, "read", owner.poll(polling(asGroup, 1, fromNext, 2)), words("a b"))
	heir = member(t, b, dialect)
	equal(t, "the heir's partitions", heir.assigned(), "[]")
	equal(t, "nobody reads it", owner.isRefusedReading(1) && heir.isRefusedReading(1), true)
	heir.expectRefusedCommit(1, 0)
	return owner, heir
}

func TestAHandoverWaitsForTheCommit(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		owner, heir := handingOver(t, brokertest.Start(t), dialect)
		equal(t, "the owner's partitions", owner.assigned(), "[0]")
		owner.Do(wire.CommandStoreOffset, storing(asGroup, 1, 0), nil)
		equal(t, "after a partial commit", heir.assigned(), "[]")
		owner.Do(wire.CommandStoreOffset, storing(asGroup, 1, 1), nil)
		equal(t, "after the whole commit", heir.assigned(), "[1]")
		equal(t, "the heir reads", heir.poll(polling(asGroup, 1, fromNext, 9)), words("c"))
		owner.expectRefusedCommit(1, 0)
	})
}

func TestAHandoverTimesOutAndRefusesALateCommit(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
			owner, heir := handingOver(t, b, dialect)
			pass(29*time.Second, owner, heir)
			equal(t, "before the timeout", heir.assigned(), "[]")
			pass(2*time.Second, owner, heir)
			equal(t, "after it", heir.assigned(), "[1]")
			owner.expectRefusedCommit(1, 1)
			equal(t, "the heir reads", heir.poll(polling(asGroup, 1, fromNext, 9)), words("a b c"))
		})
	})
}

func TestAReaderThatFetchedAheadReleasesAtItsNextSync(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		owner, heir := handingOver(t, b, wire.V012)
		owner.assigned()
		owner.assigned()
		owner.Do(wire.CommandStoreOffset, storing(asGroup, 1, 0), nil)
		pass(2 * time.Second)
		equal(t, "after two quick syncs", heir.assigned(), "[]")
		owner.assigned()
		equal(t, "after the next", heir.assigned(), "[1]")
		equal(t, "the heir reads", heir.poll(polling(asGroup, 1, fromNext, 9)), words("b c"))
	})
}

func TestAHandoverOutlastsARestart(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		owner, heir := handingOver(t, b, wire.V012)
		b.Restart()
		equal(t, "the binds", owner.Rebind()+heir.Rebind(), wire.StatusOK)
		pass(3 * time.Second)
		equal(t, "before the commit", heir.assigned(), "[]")
		owner.Do(wire.CommandStoreOffset, storing(asGroup, 1, 2), nil)
		equal(t, "after it", heir.assigned(), "[1]")
	})
}

func TestAStaleGenerationIsFenced(t *testing.T) {
	b := brokertest.Start(t)
	root(t, b, wire.V012).withTopic(1).withGroup().send(0, "a", "b")
	u := member(t, b, wire.V012)
	var polled wire.Polled
	u.Do(wire.CommandPoll, polling(asGroup, 0, fromNext, 1), &polled)
	u.Do(wire.CommandLeaveGroup, &theGroup, nil)
	u.Do(wire.CommandJoinGroup, &theGroup, nil)
	u.Fence.OwnerGeneration = polled.Fence.OwnerGeneration
	equal(t, "a read", u.isRefusedReading(0), true)
	u.expectRefusedCommit(0, 0)
	u.Expect(wire.StatusPartitionNotOwned, wire.CommandPoll, polling(asSingle, 0, fromNext, 1))
}

func TestAWaitingReadLearnsOfAHandover(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		root(t, b, wire.V012).withTopic(2).withGroup()
		owner := member(t, b, wire.V012)
		owner.Post(owner.Frame(wire.CommandLongPoll, waiting(polling(asGroup, 1, fromNext, 1), 20*time.Second)))
		pass(time.Second)
		equal(t, "a partition that nobody has read moves at once", member(t, b, wire.V012).assigned(), "[1]")
		pass(0)
		equal(t, "replies", owner.Unread(), 1)
		equal(t, "the read", owner.Next().Status, wire.StatusPartitionNotOwned)
	})
}

func TestEveryPartitionFlowsWithinALeaseOfARestart(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		admin := root(t, b, wire.V012).withTopic(3).withGroup()
		for partition := range uint32(3) {
			admin.send(partition, "a")
		}
		member(t, b, wire.V011)
		member(t, b, wire.V012)
		b.Restart() // and neither member comes back
		fresh := member(t, b, wire.V012)
		pass(38*time.Second, fresh)
		equal(t, "partitions", fresh.assigned(), "[0 1 2]")
		for partition := range uint32(3) {
			equal(t, "read", fresh.poll(polling(asGroup, partition, fromNext, 9)), words("a"))
		}
	})
}

func TestAGroupFollowsItsTopicsPartitions(t *testing.T) {
	b := brokertest.Start(t)
	admin := root(t, b, wire.V012).withTopic(2).withGroup()
	first, second := member(t, b, wire.V011), member(t, b, wire.V012)
	admin.Do(wire.CommandCreatePartitions, &wire.Resize{TopicRef: theTopic, Count: 2}, nil)
	equal(t, "after adding", first.assigned()+second.assigned(), "[0 2][1 3]")
	admin.Do(wire.CommandDeletePartitions, &wire.Resize{TopicRef: theTopic, Count: 3}, nil)
	equal(t, "after removing", first.assigned()+second.assigned(), "[0][]")
	var me wire.ClientDetails
	first.Do(wire.CommandGetMe, nil, &me)
	equal(t, "groups", me.Groups, []wire.Membership{{}})
}

func TestAGroupsOffsetsGoWithIt(t *testing.T) {
	b := brokertest.Start(t)
	root(t, b, wire.V012).withTopic(1).withGroup().send(0, "a")
	u, external := member(t, b, wire.V012), wire.Consumer{Kind: wire.ConsumerExternalGroup, ID: theGroup.Group}
	u.Do(wire.CommandStoreOffset, storing(asGroup, 0, 0), nil)
	root(t, b, wire.V012).routed().Do(wire.CommandStoreOffset, storing(external, 0, 500), nil)
	equal(t, "the offsets", []int{u.stored(asGroup, 0), u.stored(external, 0)}, []int{0, 500})
	u.Expect(wire.StatusFeatureUnavailable, wire.CommandPoll, polling(external, 0, fromNext, 1))

	u.Do(wire.CommandDeleteGroup, &theGroup, nil)
	u.Expect(wire.StatusGroupNotFound, wire.CommandStoreOffset, storing(external, 0, 1))
	var again wire.GroupDetails
	u.Do(wire.CommandCreateGroup, &wire.CreateGroup{TopicRef: theTopic, Name: "g"}, &again)
	equal(t, "the new group", again.Group, wire.Group{ID: 1, PartitionCount: 1, Name: "g"})
	equal(t, "its offsets", []int{u.stored(asGroup, 0), u.stored(external, 0)}, []int{-1, -1})
}

func TestADataConnectionActsForItsMainOne(t *testing.T) {
	b := brokertest.Start(t)
	admin := root(t, b, wire.V011).withTopic(1).withGroup()
	admin.send(0, "a")
	admin.Do(wire.CommandCreateUser, &wire.CreateUser{Name: "other", Password: "secret", Status: wire.UserActive}, nil)
	main, data, poll := member(t, b, wire.V011), root(t, b, wire.V011), committing(polling(asGroup, 0, fromNext, 1))
	data.Expect(wire.StatusPartitionNotOwned, wire.CommandPollRoute, poll)
	var referral wire.Referral
	main.Do(wire.CommandPollRoute, poll, &referral)
	equal(t, "the node", fmt.Sprintf("%s:%d", referral.Node.Host, referral.Node.TCP), b.Addr())
	peer.Dial(t, b.Dial, wire.V011).Login("other", "secret").Expect(wire.StatusUnauthenticated, wire.CommandAttach, &referral.Ticket)
	data.Do(wire.CommandAttach, &referral.Ticket, nil)
	equal(t, "read", data.polled(data.Call(wire.CommandPollOnPrimary, poll)), words("a"))
	main.Do(wire.CommandOffsetRoute, new(placeOf(asGroup, 0)), &referral)
}

func TestAResetMovesAGroupAndFencesItsMembers(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
			admin := root(t, b, wire.V012).withTopic(1).withGroup()
			admin.send(0, "a", "b")
			pass(time.Second)
			between := time.Now()
			admin.send(0, "c", "d", "e")
			u := member(t, b, dialect)
			lag := func(command wire.Command, body wire.Body) uint64 {
				var lag wire.GroupLag
				admin.Do(command, body, &lag)
				return lag.Partitions[0].Lag
			}
			u.poll(committing(polling(asGroup, 0, fromNext, 4)))
			equal(t, "a dry run", lag(wire.CommandResetGroup, &wire.ResetGroup{GroupRef: theGroup, To: wire.ResetToStart, DryRun: true}), 5)
			equal(t, "the lag", lag(wire.CommandGroupLag, &wire.LagQuery{GroupRef: theGroup}), 1)

			for _, test := range []struct {
				reset wire.ResetGroup
				want  string
			}{
				{wire.ResetGroup{To: wire.ResetToStart}, "a b c d e"},
				{wire.ResetGroup{To: wire.ResetToTime, Time: between}, "c d e"},
				{wire.ResetGroup{To: wire.ResetToOffset, Offset: 4}, "e"},
				{wire.ResetGroup{To: wire.ResetToOffset, Offset: 99}, ""},
				{wire.ResetGroup{To: wire.ResetToEnd}, ""},
			} {
				test.reset.GroupRef = theGroup
				equal(t, "the new lag", lag(wire.CommandResetGroup, &test.reset), uint64(len(words(test.want))))
				u.expectRefusedCommit(0, 3)
				equal(t, "read", u.poll(polling(asGroup, 0, fromNext, 9)), words(test.want))
			}
			admin.Expect(wire.StatusInvalidCommand, wire.CommandResetGroup, &wire.ResetGroup{GroupRef: theGroup, To: wire.ResetToTime})
			misspelt := peer.Assemble(admin.Header(wire.CommandResetGroup), []byte(`{"to":"start","dryrun":true}`))
			equal(t, "a misspelt member", admin.Exchange(misspelt).Status, wire.StatusInvalidCommand)
			admin.Expect(wire.StatusPartitionNotFound, wire.CommandResetGroup, &wire.ResetGroup{GroupRef: theGroup, To: wire.ResetToEnd, Partitions: []uint32{1}})
		})
	})
}
