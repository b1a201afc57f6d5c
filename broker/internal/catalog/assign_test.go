package catalog

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRebalancingIsEvenStickyAndSafe(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		group, partitions := &Group{}, random.IntN(20)
		for op := uint64(1); op < 60; op++ {
			switch choice := random.IntN(10); {
			case choice < 4:
				group.Members = append(group.Members, Member{Session: op})
			case choice < 7 && len(group.Members) > 0:
				leaver := random.IntN(len(group.Members))
				group.Members = slices.Delete(group.Members, leaver, leaver+1)
			case choice == 7:
				partitions = random.IntN(20)
			default:
				for i, owner := range group.Owners {
					if owner.Heir != 0 && random.IntN(2) == 0 {
						group.Owners[i] = Owner{Session: owner.Heir, Generation: op - 1}
					}
				}
			}
			before := make([]Owner, partitions)
			copy(before, group.Owners)
			group.rebalance(partitions, op)
			if problem := checkRebalance(group, before, op); problem != "" {
				t.Fatalf("seed %d, step %d: %s\nmembers %v\nbefore %v\nafter  %v", seed, op, problem, group.Members, before, group.Owners)
			}
		}
	}
}

func checkRebalance(group *Group, before []Owner, op uint64) string {
	if len(group.Members) == 0 {
		if len(group.Owners) > 0 {
			return "there are owners without members"
		}
		return ""
	}
	isMember := func(session uint64) bool { return slices.Contains(group.Members, Member{Session: session}) }
	had, has, stayed := map[uint64]int{}, map[uint64]int{}, 0
	for i, now := range group.Owners {
		was := before[i]
		switch {
		case !isMember(now.Session) || now.Heir != 0 && (!isMember(now.Heir) || now.Heir == now.Session):
			return "a partition is with a stranger"
		case isMember(was.Session) && (now.Session != was.Session || now.Generation != was.Generation):
			return "a live member lost a partition without a handover"
		case !isMember(was.Session) && (now.Generation != op || now.Heir != 0):
			return "an orphan did not move at once, under a new generation"
		}
		if !isMember(was.Heir) {
			was.Heir = 0
		}
		had[was.destined()]++
		if has[now.destined()]++; now.destined() == was.destined() {
			stayed++
		}
	}
	// The most that can stay: each member's even share, and the remainder.
	share, remainder := len(before)/len(group.Members), len(before)%len(group.Members)
	couldStay := 0
	for _, member := range group.Members {
		if n := has[member.Session]; n != share && n != share+1 {
			return "the shares are uneven"
		}
		if couldStay += min(had[member.Session], share); had[member.Session] > share && remainder > 0 {
			couldStay, remainder = couldStay+1, remainder-1
		}
	}
	if stayed != couldStay {
		return "more partitions moved than had to"
	}
	return ""
}
