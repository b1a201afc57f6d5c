package cluster

import (
	"context"
	"slices"
	"sync"

	"github.com/galgo-mq/galgo/broker/internal/relay"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/replication"
)

// maxSurveyed bounds the partitions of one call.
const maxSurveyed = 4096

// Report is what a replica says of its partition. It is zero if none has answered.
type Report struct {
	replication.LogStatus
	FromLeader bool
	Size
}

// Size is what a partition holds.
type Size struct {
	Start, End, Bytes uint64
	Segments          uint32
	// Local of the Bytes are on the replica's disk, and Remote in the object store.
	Local, Remote uint64
}

// SizeIn measures a plan.
func SizeIn(plan *core.Plan) Size {
	segments, bytes := plan.View.Extent(plan.Start)
	_, local := plan.View.LocalExtent(plan.Start)
	return Size{plan.Start, plan.End, bytes, uint32(segments), local, plan.View.RemoteBytes()}
}

func (r *Report) isBetterThan(other *Report) bool {
	switch {
	case r.FromLeader != other.FromLeader:
		return r.FromLeader
	case r.Term != other.Term:
		return r.Term > other.Term
	}
	return r.End > other.End
}

// Survey reports on each partition: by its leader or, failing that, by the
// most advanced replica that answers.
func (n *Node) Survey(keys []core.Key) []Report {
	reports, view, up := n.surveyHere(keys), n.Catalog.View(), n.peersUp()
	asked := map[string][]int{}
	for i, key := range keys {
		switch placement := view.PlacementOf(key); {
		case placement == nil || reports[i].FromLeader:
		case up[reports[i].Leader]:
			asked[reports[i].Leader] = append(asked[reports[i].Leader], i)
		default:
			for _, holder := range placement.Holders() {
				if up[holder] {
					asked[holder] = append(asked[holder], i)
				}
			}
		}
	}
	var mu sync.Mutex
	var calls sync.WaitGroup
	for node, places := range asked {
		calls.Go(func() {
			for places := range slices.Chunk(places, maxSurveyed) {
				answers := n.surveyAt(node, keys, places)
				mu.Lock()
				for i, answer := range answers {
					if answer.isBetterThan(&reports[places[i]]) {
						reports[places[i]] = answer
					}
				}
				mu.Unlock()
			}
		})
	}
	calls.Wait()
	return reports
}

func (n *Node) surveyAt(node string, keys []core.Key, places []int) []Report {
	call := relay.Call[[]core.Key]{Method: methodSurvey}
	for _, i := range places {
		call.Fields = append(call.Fields, keys[i])
	}
	ctx, cancel := context.WithTimeout(n.life, glanceTime)
	defer cancel()
	if answers, err := Ask[[]Report](ctx, n, node, 0, call); err == nil && len(answers) == len(places) {
		return answers
	}
	return nil
}

func (n *Node) surveyHere(keys []core.Key) []Report {
	reports := make([]Report, len(keys))
	for i, key := range keys {
		if status, open := n.module.Status(key); open {
			reports[i] = Report{LogStatus: status, FromLeader: status.Leader == n.Name}
			if plan := (&core.Plan{Call: core.Call{Key: key}, Passive: true}); n.run(plan, &plan.Call, nil) == nil {
				reports[i].Size = SizeIn(plan)
			}
		}
	}
	return reports
}

func (n *Node) peersUp() map[string]bool {
	up := map[string]bool{}
	for _, peer := range n.module.Peers() {
		up[peer.Name] = peer.Up
	}
	return up
}
