package catalog

import (
	"cmp"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Reset is a move of a group's offsets that is under way. It is in the catalog
// so that it is finished after a crash too. Meanwhile no member reads or commits
// in the partitions that it moves.
type Reset struct {
	// Op is the command that began it, and the generation that writes the offsets.
	Op uint64 `json:"op"`
	// Places are in order of partition.
	Places []Place `json:"places"`
}

// Resetting says whether the group's offset in a partition is being moved.
func (g *Group) Resetting(partition uint32) (found bool) {
	if g.Reset != nil {
		_, found = slices.BinarySearchFunc(g.Reset.Places, partition, func(p Place, id uint32) int { return cmp.Compare(p.Partition, id) })
	}
	return found
}

// Place is where a group is to read on in one partition.
type Place struct {
	Partition   uint32 `json:"partition"`
	Incarnation uint64 `json:"incarnation"`
	Next        uint64 `json:"next"`
}

// BeginReset pauses a group in some partitions.
type BeginReset struct {
	GroupTarget
	Places []Place `json:"places"`
}

func (b *BeginReset) apply(t *transaction) wire.Status {
	topic, group, status := t.next.FindGroup(b.GroupTarget)
	switch {
	case status != wire.StatusOK:
		return status
	case group.Reset != nil:
		return wire.StatusNotAccepted
	}
	t.editGroup(topic, group).Reset = &Reset{Op: t.outcome.Op, Places: b.Places}
	return wire.StatusOK
}

// EndReset lets a group go on, with a new generation for each partition that was moved.
type EndReset struct {
	GroupTarget
	Op uint64 `json:"op"`
}

func (e *EndReset) apply(t *transaction) wire.Status {
	topic, group, status := t.next.FindGroup(e.GroupTarget)
	if status != wire.StatusOK || group.Reset == nil || group.Reset.Op != e.Op {
		return status
	}
	group = t.editGroup(topic, group)
	for _, place := range group.Reset.Places {
		if owner := group.Owner(place.Partition); owner.Session != 0 {
			group.Owners[place.Partition] = Owner{Session: owner.destined(), Generation: t.outcome.Op}
		}
	}
	group.Reset = nil
	return wire.StatusOK
}
