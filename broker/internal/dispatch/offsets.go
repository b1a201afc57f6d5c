package dispatch

import (
	"cmp"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/groups"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// consumer returns whose offsets a request means, and the group if it has one.
func (r *Request) consumer(named *wire.Consumer) (core.Consumer, *catalog.Group, error) {
	if named.Kind == wire.ConsumerSingle {
		return core.Consumer{ID: named.ID.ID, Name: named.ID.Name}, nil, nil
	}
	switch group := r.topic.Group(named.ID); {
	case group == nil:
		return core.Consumer{}, nil, wire.StatusGroupNotFound
	case named.Kind == wire.ConsumerExternalGroup:
		return groups.ExternalConsumer(group.ID), nil, nil
	default:
		return groups.Consumer(group.ID), group, nil
	}
}

func (r *Request) asMember(group *catalog.Group, partition uint32, generation uint64) groups.Member {
	return groups.Member{Topic: r.topic, Group: group, Partition: partition, Session: r.member().Number, Generation: generation}
}

func getOffset(r *Request, body *wire.OffsetRef) error {
	key, err := r.partition(body.Partition, r.Header.Fence.Incarnation)
	if err != nil {
		return err
	}
	consumer, _, err := r.consumer(&body.Consumer)
	if err != nil {
		return err
	}
	plan, err := r.caller.Plan(key, consumer)
	if err != nil || !plan.Stored.Exists {
		return err
	}
	return r.respond(&wire.StoredOffset{Partition: key.Partition, CurrentOffset: currentOffset(plan), Offset: plan.Stored.Offset})
}

func storeOffset(r *Request, body *wire.StoreOffset) error {
	return r.writeOffset(&body.OffsetRef, core.Stored{Exists: true, Offset: body.Offset})
}

func deleteOffset(r *Request, body *wire.DeleteOffset) error {
	return r.writeOffset(&body.OffsetRef, core.Stored{})
}

func (r *Request) writeOffset(ref *wire.OffsetRef, to core.Stored) error {
	group, refusal := r.prepareOffsetWrite(ref)
	if refusal != nil && group == nil {
		return refusal
	}
	s := &r.store
	s.Identity, s.Sync, s.To = r.identity(), r.client.Policy.SyncsOffsets(r.topic.Options), to
	if refusal != nil {
		// It may be the repeat of a commit that ended a handover. Under a condition
		// that never holds, only its receipt can make it succeed.
		s.If = &core.Stored{Offset: 1}
	}
	if err := r.caller.Do(s, &s.Call); isAny(err, wire.StatusNotPrimary, wire.StatusOutcomeUnknown) {
		return err // its receipt was not looked for, or may yet come
	} else if err != nil {
		return cmp.Or(refusal, err)
	}
	if group != nil && group.Owner(ref.Partition).Heir != 0 {
		r.client.Groups.Settle(r.caller, r.topic.GroupTarget(group))
	}
	r.commitAt(s.Result.Index)
	return nil
}

// prepareOffsetWrite checks that the session may write an offset, and aims r.store at it.
func (r *Request) prepareOffsetWrite(ref *wire.OffsetRef) (group *catalog.Group, err error) {
	r.store = core.StoreOffset{}
	s, generation := &r.store, r.Header.Fence.OwnerGeneration
	if !ref.HasPartition {
		return nil, wire.StatusPartitionNotFound
	}
	if s.Key, err = r.partition(ref.Partition, r.Header.Fence.Incarnation); err != nil {
		return nil, err
	}
	switch s.Consumer, group, err = r.consumer(&ref.Consumer); {
	case err != nil:
	case group != nil:
		member := r.asMember(group, ref.Partition, generation)
		s.Generation, err = r.client.Groups.MayCommit(&member)
	case generation != 0:
		err = wire.StatusPartitionNotOwned
	case ref.Consumer.Kind == wire.ConsumerExternalGroup:
		s.Generation, s.Unchecked = groups.Unfenced, true
	}
	return group, err
}
