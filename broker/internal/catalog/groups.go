package catalog

import (
	"cmp"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// The bounds on consumer groups.
const (
	maxGroups        = 65536
	maxGroupsOfTopic = 4096
	maxMembers       = 4096 // in one group
	maxMemberships   = 4096 // of one session
	// maxOwners bounds the pairs of a group and a partition of its topic.
	maxOwners = 1 << 22
)

// hasRoomForOwners says whether so many more pairs fit.
func (v *View) hasRoomForOwners(more int) bool {
	if more > 0 && v.GroupCount*v.PartitionCount+more > maxOwners {
		for topic := range v.Topics() {
			more += len(topic.Groups) * len(topic.Partitions)
		}
	}
	return more <= maxOwners
}

// Group is a consumer group. Like all of a View, it never changes.
type Group struct {
	ID   uint32 `json:"id"`
	Name string `json:"name"`
	// Generation grows whenever members or owners change.
	Generation uint64 `json:"generation"`
	// Members are in order of id.
	Members []Member `json:"members,omitempty"`
	// Owners has an element for each partition, or none if there are no members.
	Owners []Owner `json:"owners,omitempty"`
	// Reset is set while the group's offsets are being moved.
	Reset *Reset `json:"reset,omitempty"`

	superseded chan struct{}
}

// Member is a session in a group.
type Member struct {
	ID      uint32 `json:"id"`
	Session uint64 `json:"session"`
}

// Owner says which session has a partition.
type Owner struct {
	Session uint64 `json:"session"`
	// Generation is the command that gave it to that session.
	Generation uint64 `json:"generation"`
	// Heir, unless 0, gets it next. Until then nobody reads it, and Session may commit.
	Heir uint64 `json:"heir,omitempty"`
}

// Superseded is closed once a later View has the group changed, or lacks it.
func (g *Group) Superseded() <-chan struct{} { return g.superseded }

// Owner returns the zero Owner for a partition that has none.
func (g *Group) Owner(partition uint32) Owner {
	if uint64(partition) < uint64(len(g.Owners)) {
		return g.Owners[partition]
	}
	return Owner{}
}

// Member returns a session's member.
func (g *Group) Member(session uint64) (Member, bool) {
	if i := slices.IndexFunc(g.Members, func(m Member) bool { return m.Session == session }); i >= 0 {
		return g.Members[i], true
	}
	return Member{}, false
}

// Group returns the group that a client means, or nil.
func (t *Topic) Group(identifier wire.Identifier) *Group {
	if i := t.groupIndex(identifier); i >= 0 {
		return t.Groups[i]
	}
	return nil
}

func (t *Topic) groupIndex(identifier wire.Identifier) int {
	if identifier.Name != "" {
		return slices.IndexFunc(t.Groups, func(g *Group) bool { return g.Name == identifier.Name })
	}
	if i, found := slices.BinarySearchFunc(t.Groups, identifier.ID, func(g *Group, id uint32) int { return cmp.Compare(g.ID, id) }); found {
		return i
	}
	return -1
}

// GroupTarget names a group in a command.
type GroupTarget struct {
	Target
	Group uint32 `json:"group"`
}

// GroupTarget names one of the topic's groups.
func (t *Topic) GroupTarget(g *Group) GroupTarget { return GroupTarget{t.Target, g.ID} }

// FindGroup returns what a target names.
func (v *View) FindGroup(target GroupTarget) (*Topic, *Group, wire.Status) {
	topic, status := v.findTopic(target.Target)
	if status != wire.StatusOK {
		return nil, nil, status
	}
	if group := topic.Group(wire.Identifier{ID: target.Group}); group != nil {
		return topic, group, wire.StatusOK
	}
	return nil, nil, wire.StatusGroupNotFound
}

// successor returns a copy of a group, to change and put in its place.
func (t *transaction) successor(g *Group) *Group {
	t.superseded = append(t.superseded, g)
	next := *g
	next.Generation++
	next.Members, next.Owners, next.superseded = slices.Clone(g.Members), slices.Clone(g.Owners), make(chan struct{})
	return &next
}

// editGroup replaces one of a topic's groups with a copy, which it returns for
// the caller to change.
func (t *transaction) editGroup(topic *Topic, g *Group) *Group {
	edited, next := *topic, t.successor(g)
	edited.Groups = slices.Clone(topic.Groups)
	edited.Groups[slices.Index(topic.Groups, g)] = next
	t.putTopic(&edited)
	return next
}

// CreateGroup adds a group to a topic.
type CreateGroup struct {
	Target
	Name string `json:"name"`
}

func (c *CreateGroup) apply(t *transaction) wire.Status {
	topic, status := t.next.findTopic(c.Target)
	switch {
	case status != wire.StatusOK:
		return status
	case topic.Group(wire.Identifier{Name: c.Name}) != nil:
		return wire.StatusGroupExists
	case len(topic.Groups) == maxGroupsOfTopic || t.next.GroupCount == maxGroups || topic.NextGroup+1 == 0, !t.next.hasRoomForOwners(len(topic.Partitions)):
		return wire.StatusTooManyGroups
	}
	edited := *topic
	edited.Groups = append(slices.Clip(topic.Groups), &Group{ID: topic.NextGroup, Name: c.Name, superseded: make(chan struct{})})
	edited.NextGroup++
	t.putTopic(&edited)
	t.next.GroupCount++
	t.outcome.ID = uint64(topic.NextGroup)
	return wire.StatusOK
}

func (target *GroupTarget) deleteGroup(t *transaction) wire.Status {
	topic, group, status := t.next.FindGroup(*target)
	if status != wire.StatusOK {
		return status
	}
	edited := *topic
	edited.Groups = slices.DeleteFunc(slices.Clone(topic.Groups), func(g *Group) bool { return g == group })
	t.putTopic(&edited)
	t.next.GroupCount--
	t.superseded = append(t.superseded, group)
	return wire.StatusOK
}

// Membership is a session joining or leaving a group.
type Membership struct {
	GroupTarget
	Session uint64 `json:"session"`
}

func (m *Membership) join(t *transaction) wire.Status {
	topic, group, status := t.next.FindGroup(m.GroupTarget)
	session := t.sessions[m.Session]
	switch {
	case status != wire.StatusOK:
		return status
	case session == nil:
		return wire.StatusUnauthenticated
	}
	if _, isMember := group.Member(m.Session); isMember {
		return wire.StatusOK
	}
	session.groups = t.next.existing(session.groups)
	if len(group.Members) == maxMembers || len(session.groups) == maxMemberships {
		return wire.StatusTooManyGroups
	}
	session.groups = append(session.groups, m.GroupTarget)
	group = t.editGroup(topic, group)
	id := 0
	for id < len(group.Members) && group.Members[id].ID == uint32(id) {
		id++
	}
	group.Members = slices.Insert(group.Members, id, Member{ID: uint32(id), Session: m.Session})
	group.rebalance(len(topic.Partitions), t.outcome.Op)
	return wire.StatusOK
}

// existing returns the targets whose groups have not been deleted.
func (v *View) existing(targets []GroupTarget) []GroupTarget {
	return slices.DeleteFunc(slices.Clone(targets), func(target GroupTarget) bool {
		_, _, status := v.FindGroup(target)
		return status != wire.StatusOK
	})
}

func (m *Membership) leave(t *transaction) wire.Status {
	topic, group, status := t.next.FindGroup(m.GroupTarget)
	if status != wire.StatusOK {
		return status
	}
	member, isMember := group.Member(m.Session)
	if !isMember {
		return wire.StatusNotMember
	}
	session := t.sessions[m.Session]
	session.groups = slices.DeleteFunc(session.groups, func(joined GroupTarget) bool { return joined == m.GroupTarget })
	group = t.editGroup(topic, group)
	group.Members = slices.DeleteFunc(group.Members, func(other Member) bool { return other == member })
	group.rebalance(len(topic.Partitions), t.outcome.Op)
	return wire.StatusOK
}

// HandOver gives partitions to their heirs.
type HandOver struct {
	GroupTarget
	// Generation is the group's. If that has moved on, the decision may be stale.
	Generation uint64   `json:"generation"`
	Partitions []uint32 `json:"partitions"`
}

func (h *HandOver) apply(t *transaction) wire.Status {
	topic, group, status := t.next.FindGroup(h.GroupTarget)
	switch {
	case status != wire.StatusOK:
		return status
	case group.Generation != h.Generation:
		return wire.StatusNotAccepted
	}
	group = t.editGroup(topic, group)
	for _, partition := range h.Partitions {
		if heir := group.Owner(partition).Heir; heir != 0 {
			group.Owners[partition] = Owner{Session: heir, Generation: t.outcome.Op}
		}
	}
	return wire.StatusOK
}
