package groups

import (
	"context"
	"slices"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/relay"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// In a cluster, each partition's leader judges its handover, as only that node
// knows what the owner was served, and only for its own term.

// nudge asks another node to settle a group.
type nudge struct {
	Group catalog.GroupTarget
	// Told, unless 0, is a session that has just been shown its assignment.
	Told uint64
}

// ServePeers has the coordinator work as one of a cluster's.
func (c *Coordinator) ServePeers(opened *store.Store) {
	c.cluster = opened.Cluster
	relay.Handle(&c.cluster.Server, cluster.MethodSettle, func(_ context.Context, _ *relay.Incoming, n *nudge) (struct{}, error) {
		topic, group, status := opened.Catalog.View().FindGroup(n.Group)
		if member := opened.Catalog.Session(n.Told); member != nil && status == wire.StatusOK {
			c.assignment(opened.NewCaller(), topic, group, member)
		} else {
			c.Settle(opened.NewCaller(), n.Group)
		}
		return struct{}{}, nil
	})
}

// leads returns the term in which this node leads a partition, which is 0 on a single node.
func (c *Coordinator) leads(key core.Key) (term uint64, leads bool) {
	if c.cluster == nil {
		return 0, true
	}
	return c.cluster.Leads(key)
}

// SettleEverywhere is Settle on every node.
func (c *Coordinator) SettleEverywhere(caller *store.Caller, target catalog.GroupTarget) {
	c.Settle(caller, target)
	if _, group, status := caller.Catalog.View().FindGroup(target); status == wire.StatusOK {
		c.tellOthers(caller, group, nudge{Group: target})
	}
}

// tellOthers does nothing unless a handover of the told session, or of any, is under way.
func (c *Coordinator) tellOthers(caller *store.Caller, group *catalog.Group, n nudge) {
	if c.cluster != nil && slices.ContainsFunc(group.Owners, func(o catalog.Owner) bool { return o.Heir != 0 && (n.Told == 0 || n.Told == o.Session) }) {
		caller.WillWait()
		cluster.Tell(c.cluster, cluster.MethodSettle, n)
		_ = c.cluster.CatchUp(context.Background()) // with what they decided, or else soon
	}
}
