package dispatch

import (
	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/groups"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (r *Request) group(ref *wire.GroupRef) (*catalog.Group, error) {
	if group := r.topic.Group(ref.Group); group != nil {
		return group, nil
	}
	return nil, wire.StatusGroupNotFound
}

func describeGroup(topic *catalog.Topic, group *catalog.Group) wire.Group {
	return wire.Group{ID: group.ID, PartitionCount: uint32(len(topic.Partitions)), MemberCount: uint32(len(group.Members)), Name: group.Name}
}

func getGroup(r *Request, ref *wire.GroupRef) error {
	group := r.topic.Group(ref.Group)
	if group == nil {
		return nil
	}
	owned := map[uint64][]uint32{}
	for partition, owner := range group.Owners {
		owned[owner.Session] = append(owned[owner.Session], uint32(partition))
	}
	details := wire.GroupDetails{Group: describeGroup(r.topic, group)}
	for _, member := range group.Members {
		details.Members = append(details.Members, wire.Member{ID: member.ID, Partitions: owned[member.Session]})
	}
	return r.respond(&details)
}

func listGroups(r *Request, _ *wire.TopicRef) error {
	var list wire.GroupList
	for _, group := range r.topic.Groups {
		list = append(list, describeGroup(r.topic, group))
	}
	return r.respond(&list)
}

func createGroup(r *Request, body *wire.CreateGroup) error {
	return r.commit(catalog.Command{CreateGroup: &catalog.CreateGroup{Target: r.target(), Name: body.Name}})
}

func showCreatedGroup(r *Request, body *wire.CreateGroup, created catalog.Outcome) error {
	details := wire.GroupDetails{Group: wire.Group{ID: uint32(created.ID), Name: body.Name}}
	if r.topic != nil {
		details.PartitionCount = uint32(len(r.topic.Partitions))
	}
	return r.respond(&details)
}

func deleteGroup(r *Request, ref *wire.GroupRef) error {
	group, err := r.group(ref)
	if err != nil {
		return err
	}
	return r.commit(catalog.Command{DeleteGroup: new(r.topic.GroupTarget(group))})
}

func forgetGroup(r *Request, ref *wire.GroupRef, deleted catalog.Outcome) error {
	if !deleted.Repeat {
		groups.Forget(r.caller, r.topic, r.topic.Group(ref.Group).ID)
	}
	return nil
}

func (r *Request) membership(ref *wire.GroupRef) (*catalog.Membership, error) {
	group, err := r.group(ref)
	if err != nil {
		return nil, err
	}
	return &catalog.Membership{GroupTarget: r.topic.GroupTarget(group), Session: r.member().Number}, nil
}

func joinGroup(r *Request, ref *wire.GroupRef) error {
	membership, err := r.membership(ref)
	if err != nil {
		return err
	}
	return r.commit(catalog.Command{Join: membership})
}

func leaveGroup(r *Request, ref *wire.GroupRef) error {
	membership, err := r.membership(ref)
	if err != nil {
		return err
	}
	return r.commit(catalog.Command{Leave: membership})
}

// settleGroup moves the partitions that wait for no commit, before the reply.
func settleGroup(r *Request, ref *wire.GroupRef, changed catalog.Outcome) error {
	if !changed.Repeat {
		r.client.Groups.SettleEverywhere(r.caller, r.topic.GroupTarget(r.topic.Group(ref.Group)))
	}
	return nil
}

func syncGroup(r *Request, ref *wire.GroupRef) error {
	group, err := r.group(ref)
	if err != nil {
		return err
	}
	if _, isMember := group.Member(r.member().Number); !isMember {
		return nil
	}
	assignment := r.client.Groups.Assignment(r.caller, r.topic, group, r.member())
	return r.respond(&assignment)
}

func groupLag(r *Request, query *wire.LagQuery) error {
	group, err := r.group(&query.GroupRef)
	if err != nil {
		return err
	}
	lag, err := groups.Lag(r.caller, r.topic, group)
	if err != nil {
		return err
	}
	return r.respond(&lag)
}

func resetGroup(r *Request, reset *wire.ResetGroup) error {
	group, err := r.group(&reset.GroupRef)
	if err != nil {
		return err
	}
	r.yield()
	lag, err := r.client.Groups.Reset(r.caller, r.topic, group, reset, r.offsetAt)
	if err != nil {
		return err
	}
	return r.respond(&lag)
}

// ExpelUnauthorized removes the members that may no longer read their topic.
// They may not leave either, and would keep partitions for as long as they ping.
// Call it about once a second; what fails is tried again then.
func ExpelUnauthorized(caller *store.Caller) {
	if !caller.LeadsCatalog() {
		return
	}
	for topic, group := range caller.Catalog.View().Groups() {
		for _, member := range group.Members {
			if session := caller.Catalog.Session(member.Session); session != nil && !holds(session, wire.PollMessages, topic.Target) {
				_, _ = caller.Commit(&catalog.Command{Leave: &catalog.Membership{GroupTarget: topic.GroupTarget(group), Session: member.Session}})
			}
		}
	}
}
