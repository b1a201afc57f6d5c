// Package groups decides who may read and commit for a consumer group, and
// when a handover is over.
//
// Members and owners are in the catalog, and offsets in the partitions. This
// package's memory holds only what each owner has been served, behind the
// [Coordinator]'s lock. Losing it makes a handover slower, never wrong.
package groups

import (
	"errors"
	"math"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/broker/internal/options"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Consumer names a group's offsets to the kernel.
func Consumer(group uint32) core.Consumer { return core.Consumer{Group: true, ID: group} }

// ExternalConsumer names the offsets that are kept for a group whose members
// are managed elsewhere. They are apart from the group's own.
func ExternalConsumer(group uint32) core.Consumer {
	return core.Consumer{Group: true, ID: group, Name: "external"}
}

// Unfenced is the generation of a write that no owner can overtake.
const Unfenced = math.MaxUint64

// Coordinator is safe for concurrent use.
type Coordinator struct {
	policy  *options.Policy
	metrics *metrics.Registry
	// cluster is nil on a single node.
	cluster *cluster.Node
	// startedAt is the catalog's position when this memory began.
	startedAt uint64

	// resetting keeps Tend from finishing a reset along with its requester.
	resetting sync.Mutex

	mu sync.Mutex
	// tenures is bounded by the catalog's owners, and pruned by Tend.
	tenures map[seat]*tenure
}

// New returns a coordinator that knows nothing of what was served before.
func New(known *catalog.Catalog, policy *options.Policy, registry *metrics.Registry) *Coordinator {
	return &Coordinator{policy: policy, metrics: registry, startedAt: known.Position(), tenures: map[seat]*tenure{}}
}

// seat is one partition of one group.
type seat struct {
	catalog.GroupTarget
	partition uint32
}

// tenure is what is known of a seat's latest owner.
type tenure struct {
	// The last read was by session, under generation, and served the messages of
	// incarnation below next.
	session, generation, incarnation, next uint64
	// term is this node's as the partition's leader then, and claimedIn that in
	// which it made the claim of generation claimed.
	term, claimed, claimedIn uint64

	// A handover was first seen at begunAt, and first shown to the owner at
	// toldAt. It is released once the owner has had its chance to commit.
	handoverOf      uint64
	begunAt, toldAt time.Time
	released        bool
}

// tenureOf needs c.mu.
func (c *Coordinator) tenureOf(at seat) *tenure {
	t := c.tenures[at]
	if t == nil {
		t = &tenure{}
		c.tenures[at] = t
	}
	return t
}

// Member is a session that asks something of one of a group's partitions.
type Member struct {
	Topic     *catalog.Topic
	Group     *catalog.Group
	Partition uint32
	Session   uint64
	// Generation is the one that it believes it has, or 0 for whichever it has.
	Generation uint64
}

func (m *Member) seat() seat { return seat{m.Topic.GroupTarget(m.Group), m.Partition} }

func (m *Member) owns() (catalog.Owner, bool) {
	owner := m.Group.Owner(m.Partition)
	return owner, owner.Session == m.Session && !m.Group.Resetting(m.Partition) && (m.Generation == 0 || m.Generation == owner.Generation)
}

// MayRead returns the generation under which the member reads.
func (m *Member) MayRead() (uint64, error) {
	owner, owns := m.owns()
	if !owns || owner.Heir != 0 {
		return 0, wire.StatusPartitionNotOwned
	}
	return owner.Generation, nil
}

// MayCommit returns the generation under which the member stores an offset. It
// may do so throughout a handover.
func (c *Coordinator) MayCommit(m *Member) (uint64, error) {
	owner, owns := m.owns()
	if owns && m.Generation == 0 {
		// A client that names no generation commits what it read last, which may
		// be from before a reset or a purge.
		term, _ := c.leads(m.Topic.Key(m.Partition))
		c.mu.Lock()
		last := c.tenures[m.seat()]
		owns = last == nil || last.term != term || last.session != m.Session ||
			last.generation == owner.Generation && last.incarnation == m.Topic.Key(m.Partition).Incarnation
		c.mu.Unlock()
	}
	if !owns {
		return 0, wire.StatusPartitionNotOwned
	}
	return owner.Generation, nil
}

// Serving notes that a member, under its Generation, is about to be given the
// messages below next. It fails if a handover has begun meanwhile, which might
// not have waited for them.
func (c *Coordinator) Serving(known *catalog.Catalog, m *Member, next uint64) error {
	term, _ := c.leads(m.Topic.Key(m.Partition))
	c.mu.Lock()
	defer c.mu.Unlock()
	now := *m
	var status wire.Status
	if now.Topic, now.Group, status = known.View().FindGroup(m.seat().GroupTarget); status != wire.StatusOK {
		return wire.StatusPartitionNotOwned
	}
	if _, err := now.MayRead(); err != nil {
		return err
	}
	t, incarnation := c.tenureOf(m.seat()), m.Topic.Key(m.Partition).Incarnation
	if t.generation != m.Generation || t.incarnation < incarnation || t.term != term {
		t.next, t.term = 0, term
	}
	t.session, t.generation, t.incarnation, t.next = m.Session, m.Generation, max(t.incarnation, incarnation), max(t.next, next)
	return nil
}

// Claim commits an owner's generation to its partition, which from then on
// refuses the commits of earlier owners. It comes before the owner's first read.
func (c *Coordinator) Claim(caller *store.Caller, topic *catalog.Topic, partition, group uint32, generation uint64) error {
	claim := c.claimOf(topic, partition, group, generation)
	term, _ := c.leads(claim.Key)
	if err := caller.Do(claim, &claim.Call); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tenureOf(seat{catalog.GroupTarget{Target: topic.Target, Group: group}, partition})
	t.claimed, t.claimedIn = generation, term
	return nil
}

func (c *Coordinator) claimOf(topic *catalog.Topic, partition, group uint32, generation uint64) *core.Claim {
	claim := &core.Claim{Group: group, Generation: generation}
	claim.Key, claim.Sync = topic.Key(partition), c.policy.SyncsOffsets(topic.Options)
	return claim
}

// Forget drops the offsets of a deleted group. A group's id is never used
// again, so one that a failure leaves behind is harmless.
func Forget(caller *store.Caller, topic *catalog.Topic, group uint32) {
	for partition := range uint32(len(topic.Partitions)) {
		write := core.Write{Call: core.Call{Key: topic.Key(partition)}}
		own := core.Claim{Write: write, Group: group}
		external := core.StoreOffset{Write: write, Consumer: ExternalConsumer(group), Generation: Unfenced}
		// Each wait for a partition that has no leader would hold up the reply.
		if errors.Is(caller.WriteAtLeader(&own, &own.Write), wire.StatusNotAccepted) && caller.Cluster != nil {
			return
		}
		_ = caller.WriteAtLeader(&external, &external.Write)
	}
}

// Tend ends the handovers and resets that are due. Call it about once a second.
func (c *Coordinator) Tend(caller *store.Caller) {
	for topic, group := range caller.Catalog.View().Groups() {
		if group.Reset != nil && caller.LeadsCatalog() {
			c.resetting.Lock()
			_ = c.finishReset(caller, topic.GroupTarget(group), group.Reset.Op) // or else next time
			c.resetting.Unlock()
		}
		c.Settle(caller, topic.GroupTarget(group))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	view := caller.Catalog.View()
	for at := range c.tenures {
		if _, group, status := view.FindGroup(at.GroupTarget); status != wire.StatusOK || group.Owner(at.partition).Session == 0 {
			delete(c.tenures, at)
		}
	}
}
