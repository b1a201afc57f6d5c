package shard_test

import (
	"testing"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/sim/rig"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (n *node) wantRetriable(calls ...*core.Call) {
	n.Helper()
	for i, call := range calls {
		if call.Status != wire.StatusNotAccepted && call.Status != wire.StatusWrongIncarnation {
			n.Fatalf("request %d has status %d, want a retriable one", i, call.Status)
		}
	}
}

func TestAPartitionBeingTornDownRefuses(t *testing.T) {
	for name, lane := range map[string]executor.Lane{"still in its shard": executor.Reconcile, "still on disk": executor.Tidy} {
		t.Run(name, func(t *testing.T) {
			n, key := withTopic(t)
			n.Executor.Hold(lane)
			n.must(n.Delete(1))
			n.want(wire.StatusNotAccepted, &n.send(key, "a").Call)
			n.release(lane)
			n.Pass(idleTime)
			n.want(wire.StatusNotAccepted, &n.send(key, "b").Call)
			n.wantRefused("tombstoned", 2)
		})
	}
}

func TestAnotherIncarnationIsRefused(t *testing.T) {
	for name, replace := range replacements {
		t.Run(name, func(t *testing.T) {
			n, old := withTopic(t)
			n.Executor.Hold(executor.Reconcile)
			current := replace(n)
			future := current
			future.Incarnation++
			plan := &core.Plan{Call: core.Call{Key: old}}
			n.want(wire.StatusWrongIncarnation, &n.send(old, "old").Call, n.begin(plan, &plan.Call), &n.send(future, "future").Call)
			n.wantRefused("incarnation", 3)
			n.release(executor.Reconcile)
			n.wantMessages(current)
		})
	}
}

func TestAParkedSendNeverLandsInTheNewTopic(t *testing.T) {
	for name, replace := range replacements {
		t.Run(name, func(t *testing.T) {
			n, old := withUnbuiltTopic(t)
			parked := n.send(old, "parked")
			current := replace(n)
			n.wantRetriable(&parked.Call)
			n.release(executor.Build)
			n.wantMessages(current)
		})
	}
}

func TestABuildThatEndsAfterAPurgeReleasesNothing(t *testing.T) {
	n, old := withUnbuiltTopic(t)
	parked := n.send(old, "parked")
	purge := rig.Change{Verb: rig.Purge, Topic: 1}.Command() // with no fence, which would refuse the send first
	n.want(wire.StatusOK, n.begin(purge, &purge.Call))
	n.release(executor.Build)
	n.want(wire.StatusWrongIncarnation, &parked.Call)
	n.wantMessages(n.Key(1, 0))
}

func TestAQueuedSendNeverLandsInTheNewTopic(t *testing.T) {
	n, old := withTopic(t)
	var queued *core.Append
	fenced := false
	holder := &core.Plan{Call: core.Call{Key: old}}
	holder.Done = func() { // the shard is busy until this returns
		queued = n.send(old, "queued")
		for _, change := range []rig.Change{{Verb: rig.Delete, Topic: 1}, {Verb: rig.Create, Topic: 1, Partitions: 1}} {
			command := change.Command()
			n.want(wire.StatusOK, n.begin(command, &command.Call))
		}
		n.Kernel.Fence(func() { fenced = true })
		if fenced {
			t.Error("the fence passed a shard that was busy with the old incarnation")
		}
	}
	n.Kernel.Submit(holder)
	n.want(wire.StatusWrongIncarnation, &queued.Call)
	n.wantMessages(n.Key(1, 0))
	if !fenced {
		t.Error("the fence never ended")
	}
}

func TestASendThatAwaitsItsSyncIsNotAcknowledgedAfterAPurge(t *testing.T) {
	n, old := withTopic(t)
	n.Executor.Hold(executor.Reconcile)
	purge, send := rig.Change{Verb: rig.Purge, Topic: 1}.Command(), rig.Append(old, "pending")
	n.Submit(purge, &purge.Call)
	n.Submit(send, &send.Call) // admitted before the purge commits, and synced after
	n.Executor.Settle()
	n.want(wire.StatusWrongIncarnation, &send.Call)
}

func TestAStaleCommitIsRefusedAndHidesNoMessage(t *testing.T) {
	group := core.Consumer{Group: true, ID: 1}
	for name, replace := range replacements {
		t.Run(name, func(t *testing.T) {
			n, old := withTopic(t)
			n.send(old, "x", "y", "z")
			n.want(wire.StatusOK, n.store(old, group, 0, nil))
			held, err := n.Plan(old, group)
			n.must(err)

			current := replace(n)
			n.wantWritten(n.send(current, "1", "2", "3", "4", "5"), 0)
			autoCommit := n.store(held.Key, group, 2, func(s *core.StoreOffset) { s.ForwardOnly = true })
			fencedCommit := n.store(held.Key, group, 2, func(s *core.StoreOffset) { s.Generation, s.If = held.Generation, &held.Stored })
			n.want(wire.StatusWrongIncarnation, autoCommit, fencedCommit)
			n.wantStored(current, group, core.Stored{})
			n.wantMessages(current, "1", "2", "3", "4", "5")
		})
	}
}
