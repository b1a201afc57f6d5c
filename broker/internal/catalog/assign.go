package catalog

import (
	"cmp"
	"slices"
)

// destined returns the session that has the partition once any handover is over.
func (o Owner) destined() uint64 { return cmp.Or(o.Heir, o.Session) }

// rebalance shares the partitions evenly among the members, and moves as few
// as it can. One that a live member loses is handed over; an orphan moves at once.
func (g *Group) rebalance(partitions int, op uint64) {
	if len(g.Members) == 0 {
		g.Owners = nil
		return
	}
	owners := make([]Owner, partitions)
	copy(owners, g.Owners)
	g.Owners = owners

	shares := make(map[uint64][]int, len(g.Members))
	for _, member := range g.Members {
		shares[member.Session] = nil
	}
	var loose []int
	for partition := range owners {
		owner := &owners[partition]
		if _, stays := shares[owner.Heir]; !stays {
			owner.Heir = 0
		}
		if _, stays := shares[owner.Session]; !stays {
			*owner = Owner{Session: owner.Heir, Generation: op}
		}
		switch session := owner.destined(); {
		case session == 0:
			loose = append(loose, partition)
		case owner.Heir == 0:
			// A member gives up what is only promised to it before what it has.
			shares[session] = slices.Insert(shares[session], countOwned(shares[session], owners), partition)
		default:
			shares[session] = append(shares[session], partition)
		}
	}

	// The members that hold the most keep the remainder.
	byLoad := slices.Clone(g.Members)
	slices.SortStableFunc(byLoad, func(a, b Member) int { return cmp.Compare(len(shares[b.Session]), len(shares[a.Session])) })
	room := make(map[uint64]int, len(byLoad))
	for rank, member := range byLoad {
		quota, share := partitions/len(byLoad), shares[member.Session]
		if rank < partitions%len(byLoad) {
			quota++
		}
		room[member.Session] = max(quota-len(share), 0)
		loose = append(loose, share[min(quota, len(share)):]...)
	}
	g.deal(loose, room, op)
}

// countOwned returns how many partitions at the front of a share are not in a handover.
func countOwned(share []int, owners []Owner) int {
	n := len(share)
	for n > 0 && owners[share[n-1]].Heir != 0 {
		n--
	}
	return n
}

// deal gives out partitions to the members with room: first back to an owner
// that is still handing one over, and then in turn.
func (g *Group) deal(loose []int, room map[uint64]int, op uint64) {
	loose = slices.DeleteFunc(loose, func(partition int) bool {
		owner := &g.Owners[partition]
		if room[owner.Session] == 0 {
			return false
		}
		room[owner.Session]--
		owner.Heir = 0
		return true
	})
	for turn := 0; len(loose) > 0; turn++ {
		session := g.Members[turn%len(g.Members)].Session
		if room[session] == 0 {
			continue
		}
		room[session]--
		if owner := &g.Owners[loose[0]]; owner.Session == 0 {
			*owner = Owner{Session: session, Generation: op}
		} else {
			owner.Heir = session
		}
		loose = loose[1:]
	}
}
