package catalog

import (
	"cmp"
	"iter"
	"slices"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Placement is a [replication.Placement] as the catalog stores it. It never changes.
type Placement struct {
	Replicas []string `json:"replicas"`
	Leaving  []string `json:"leaving,omitempty"`
	Founders []string `json:"founders,omitempty"`
	Created  uint64   `json:"created"`
}

// Holds says whether a node has a replica, or is to get one.
func (p *Placement) Holds(node string) bool {
	return slices.Contains(p.Replicas, node) || slices.Contains(p.Leaving, node)
}

// Holders names the nodes that [Placement.Holds] is true of.
func (p *Placement) Holders() []string { return slices.Concat(p.Replicas, p.Leaving) }

func (p *Placement) movedTo(replicas []string) *Placement {
	moved := &Placement{Replicas: replicas, Leaving: without(p.Holders(), replicas...), Founders: p.Founders, Created: p.Created}
	if moved.Founders == nil {
		moved.Founders = p.Replicas
	}
	return moved
}

// Quorum is a majority of a partition's voters, whichever of its holders vote just now.
type Quorum struct {
	Nodes []string `json:"nodes"`
	// Spare is how many of the nodes it can do without.
	Spare int `json:"spare,omitempty"`
}

func (p *Placement) quorum() Quorum {
	return Quorum{Nodes: slices.Sorted(slices.Values(p.Holders())), Spare: (len(p.Replicas) - 1) / 2}
}

// MetWithout says whether the nodes that are not absent make up the quorum.
func (q Quorum) MetWithout(absent []string) bool {
	return len(q.Nodes)-len(without(q.Nodes, absent...)) <= q.Spare
}

// Quorums has no two alike.
type Quorums []Quorum

func (all *Quorums) add(q Quorum) {
	if !slices.ContainsFunc(*all, func(other Quorum) bool { return other.Spare == q.Spare && slices.Equal(other.Nodes, q.Nodes) }) {
		*all = append(*all, q)
	}
}

// PlacementOf returns nil unless key is a live partition of a cluster.
func (v *View) PlacementOf(key core.Key) *Placement {
	if v.Incarnation(key) != key.Incarnation || key.Incarnation == 0 {
		return nil
	}
	return v.Streams.ByID(key.Stream).Topics.ByID(key.Topic).Partitions[key.Partition].Placement
}

// Placements yields every partition of a cluster.
func (v *View) Placements() iter.Seq2[core.Key, *Placement] {
	return func(yield func(core.Key, *Placement) bool) {
		for topic := range v.Topics() {
			for id, partition := range topic.Partitions {
				if !yield(topic.Key(uint32(id)), partition.Placement) {
					return
				}
			}
		}
	}
}

// Places says whether a node holds any partition.
func (v *View) Places(node string) bool {
	for _, placement := range v.Placements() {
		if placement.Holds(node) {
			return true
		}
	}
	return false
}

// share is a View as the kernel of one node of a cluster sees it.
type share View

func (s *share) Revision() uint64               { return s.LayoutOp }
func (s *share) Tombstones() iter.Seq[core.Key] { return (*View)(s).Tombstones() }

func (s *share) Incarnation(key core.Key) uint64 {
	if key.Incarnation = (*View)(s).Incarnation(key); key.Incarnation == 0 || !(*View)(s).PlacementOf(key).Holds(s.self) {
		return 0
	}
	return key.Incarnation
}

func (s *share) Partitions() iter.Seq[core.Spec] {
	return func(yield func(core.Spec) bool) {
		for spec := range (*View)(s).Partitions() {
			placement := (*View)(s).PlacementOf(spec.Key)
			if spec.Sole = len(placement.Replicas) == 1; placement.Holds(s.self) && !yield(spec) {
				return
			}
		}
	}
}

// load counts the replicas of each active node, and those that it is to lead.
type load struct {
	nodes           []string
	replicas, leads map[string]int
}

func (t *transaction) load() load {
	l := load{t.next.Roster.Names(Active), map[string]int{}, map[string]int{}}
	for _, placement := range t.next.Placements() {
		l.count(placement.Replicas, +1)
	}
	return l
}

func (l load) count(replicas []string, by int) {
	l.leads[replicas[0]] += by
	for _, node := range replicas {
		l.replicas[node] += by
	}
}

// place puts new partitions on the nodes that have the fewest.
func (t *transaction) place(partitions []Partition, factor int, down []string) {
	l := t.load()
	for i := range partitions {
		byLoad := slices.SortedStableFunc(slices.Values(l.nodes), func(a, b string) int {
			return cmp.Or(cmp.Compare(l.replicas[a], l.replicas[b]), cmp.Compare(l.leads[a], l.leads[b]))
		})
		replicas := withMajorityUp(byLoad, factor, down)
		replicas = ledBy(replicas, leastBy(replicas, l.leads))
		l.count(replicas, +1)
		partitions[i].Placement = &Placement{Replicas: replicas, Created: t.outcome.Op}
	}
}

// withMajorityUp takes the first nodes, passing over those that are down once
// another would leave no majority. It passes over no more than that, since
// nothing evens the load out when they return.
func withMajorityUp(nodes []string, factor int, down []string) []string {
	passed := without(nodes, without(nodes, down...)...)
	passed = passed[min((factor-1)/2, len(passed)):]
	return slices.Concat(without(nodes, passed...), passed)[:factor]
}

func ledBy(replicas []string, leader string) []string {
	return append([]string{leader}, without(replicas, leader)...)
}

func replacing(replicas []string, old, successor string) []string {
	replicas = slices.Clone(replicas)
	replicas[slices.Index(replicas, old)] = successor
	return replicas
}

// replace gives each partition the placement that next returns for it.
func (t *transaction) replace(next func(core.Key, *Placement) *Placement) {
	for _, topic := range slices.Collect(t.next.Topics()) {
		var edited *Topic
		for id, partition := range topic.Partitions {
			if placement := next(topic.Key(uint32(id)), partition.Placement); placement != partition.Placement {
				if edited == nil {
					edited = new(*topic)
					edited.Partitions = slices.Clone(topic.Partitions)
				}
				edited.Partitions[id].Placement = placement
			}
		}
		if edited != nil {
			t.putTopic(edited)
			t.next.LayoutOp = t.outcome.Op
		}
	}
}

// rearrange applies steps to every partition's replicas, each until it changes
// nothing, and then moves the partitions whose replicas differ.
func (t *transaction) rearrange(steps ...func(load, []string) []string) {
	l := t.load()
	var planned [][]string
	for _, placement := range t.next.Placements() {
		planned = append(planned, placement.Replicas)
	}
	for _, step := range steps {
		for changed := true; changed; {
			changed = false
			for i, replicas := range planned {
				if planned[i] = step(l, replicas); !slices.Equal(planned[i], replicas) {
					l.count(replicas, -1)
					l.count(planned[i], +1)
					changed = true
				}
			}
		}
	}
	t.replace(func(_ core.Key, placement *Placement) *Placement {
		replicas := planned[0]
		if planned = planned[1:]; slices.Equal(replicas, placement.Replicas) {
			return placement
		}
		return placement.movedTo(replicas)
	})
}

// spread evens out the replicas, and then their leaders.
func (t *transaction) spread() { t.rearrange(evenReplicas, evenLeaders) }

func evenReplicas(l load, replicas []string) []string {
	others := without(l.nodes, replicas...)
	if len(others) == 0 {
		return replicas
	}
	from := slices.MaxFunc(replicas, func(a, b string) int { return cmp.Compare(l.replicas[a], l.replicas[b]) })
	if to := leastBy(others, l.replicas); l.replicas[from]-l.replicas[to] > 1 {
		return replacing(replicas, from, to)
	}
	return replicas
}

func evenLeaders(l load, replicas []string) []string {
	if to := leastBy(replicas, l.leads); l.leads[replicas[0]]-l.leads[to] > 1 {
		return ledBy(replicas, to)
	}
	return replicas
}

// evacuate moves a node's replicas to its successor or, without one, to the
// nodes that have the fewest, if possible among those that are up.
func (t *transaction) evacuate(node, successor string, down []string) {
	vacate := func(l load, replicas []string) []string {
		if !slices.Contains(replicas, node) {
			return replicas
		}
		others := without(l.nodes, replicas...)
		if up := without(others, down...); len(up) > 0 {
			others = up
		}
		return replacing(replicas, node, cmp.Or(successor, leastBy(others, l.replicas)))
	}
	// No more is moved than must be, for a replacement or while another node is down.
	if active := t.next.Roster.Names(Active); successor != "" || len(without(active, down...)) < len(active) {
		t.rearrange(vacate, evenLeaders)
	} else {
		t.rearrange(vacate, evenReplicas, evenLeaders)
	}
}

// Settlement says that a partition's voters are its Replicas, so that its other
// holders can let it go. It is void if the partition has been moved again.
type Settlement struct {
	Partition Tombstone `json:"partition"`
	Replicas  []string  `json:"replicas"`
}

type settlements []Settlement

func (all settlements) apply(t *transaction) wire.Status {
	if t.next.Roster == nil {
		return wire.StatusNotAccepted
	}
	settled := make(map[core.Key][]string, len(all))
	for _, one := range all {
		settled[core.Key(one.Partition)] = one.Replicas
	}
	t.editRoster()
	t.replace(func(key core.Key, placement *Placement) *Placement {
		if !slices.Equal(settled[key], placement.Replicas) {
			return placement
		}
		return &Placement{Replicas: placement.Replicas, Founders: placement.Founders, Created: placement.Created}
	})
	return wire.StatusOK
}
