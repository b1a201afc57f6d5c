package groups_test

import (
	"errors"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/groups"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/broker/internal/options"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// withGroup returns a store that has one partition, and a group in its topic.
func withGroup(t *testing.T) (*store.Caller, catalog.GroupTarget) {
	opened, err := store.Open(store.Config{Dir: t.TempDir(), Shards: 1, Descriptors: 64, OpenSegments: 8, Logger: hclog.NewNullLogger()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(opened.Close)
	caller := opened.NewCaller()
	values, err := options.NewPolicy(config.Topics{SegmentSize: 1 << 30, MaxTopicSize: config.Unlimited}).Create(wire.ScopeTopic, nil)
	if err != nil {
		t.Fatal(err)
	}
	var target catalog.Target
	target.StreamIncarnation = commit(t, caller, catalog.Command{CreateStream: &catalog.CreateStream{Name: "s"}}).Incarnation
	target.TopicIncarnation = commit(t, caller, catalog.Command{CreateTopic: &catalog.CreateTopic{Target: target, Name: "t", Partitions: 1, Options: values}}).Incarnation
	commit(t, caller, catalog.Command{CreateGroup: &catalog.CreateGroup{Target: target, Name: "g"}})
	return caller, catalog.GroupTarget{Target: target}
}

func commit(t *testing.T, caller *store.Caller, command catalog.Command) catalog.Outcome {
	t.Helper()
	outcome, err := caller.Commit(&command)
	if err = errors.Join(err, outcome.Err()); err != nil {
		t.Fatal(err)
	}
	return outcome
}

// interruptReset leaves what a crash does after a reset has begun. The first
// Tend of a new coordinator follows.
func interruptReset(t *testing.T, caller *store.Caller, target catalog.GroupTarget, next uint64) core.Stored {
	t.Helper()
	places := []catalog.Place{{Incarnation: target.TopicIncarnation, Next: next}}
	commit(t, caller, catalog.Command{BeginReset: &catalog.BeginReset{GroupTarget: target, Places: places}})
	groups.New(caller.Catalog, options.NewPolicy(config.Topics{}), metrics.New()).Tend(caller)

	topic, group, _ := caller.Catalog.View().FindGroup(target)
	if group.Reset != nil {
		t.Fatal("the group is still paused")
	}
	plan, err := caller.Plan(topic.Key(0), groups.Consumer(group.ID))
	if err != nil {
		t.Fatal(err)
	}
	return plan.Stored
}

func TestAnInterruptedResetIsFinished(t *testing.T) {
	caller, target := withGroup(t)
	if stored := interruptReset(t, caller, target, 5); stored.Next() != 5 {
		t.Errorf("the group's offset is %+v", stored)
	}
}

func TestAResetThatFindsNoRoomForItsOffsetEnds(t *testing.T) {
	caller, target := withGroup(t)
	topic, _, _ := caller.Catalog.View().FindGroup(target)
	for id := uint32(0); ; id++ {
		write := core.StoreOffset{Consumer: core.Consumer{ID: id}, To: core.Stored{Exists: true}, Unchecked: true}
		write.Key = topic.Key(0)
		if err := caller.Do(&write, &write.Call); errors.Is(err, wire.StatusTooManyOffsets) && id == 65536 {
			break
		} else if err != nil {
			t.Fatal(err)
		}
	}
	if stored := interruptReset(t, caller, target, 5); stored.Exists {
		t.Errorf("the group's offset is %+v", stored)
	}
}
