package sessions

import (
	"cmp"
	"context"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/relay"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/core"
)

// idleReportEvery spaces out, in calls of Tend, the reports of connections that may be silent.
const idleReportEvery = 5

// ServePeers has a node hear of the sessions that are active on others.
func ServePeers(node *cluster.Node) {
	relay.Handle(&node.Server, cluster.MethodHeard, func(_ context.Context, _ *relay.Incoming, numbers *[]uint64) (struct{}, error) {
		for _, number := range *numbers {
			if session := node.Catalog.Session(number); session != nil {
				session.Heard.Store(true)
			}
		}
		return struct{}{}, nil
	})
}

// judges says whether this node keeps the leases. A new leader renews them all,
// and any other node reports to the leader.
func (l *Leases) judges(c *store.Caller) bool {
	if c.Cluster == nil {
		return true
	}
	led := c.Cluster.Locate(core.Key{}, nil)
	if led != l.under {
		l.under, l.heardAt, l.downSince = led, nil, nil
	}
	if led.Leader != "" && led.Leader != c.Cluster.Name {
		l.report(c, led.Leader)
	}
	return led.Leader == c.Cluster.Name
}

func (l *Leases) noteDown(nodes []string) {
	since := make(map[string]time.Duration, len(nodes))
	for _, node := range nodes {
		since[node] = cmp.Or(l.downSince[node], l.now)
	}
	l.downSince = since
}

// isStranded holds for a 0.11 connection to a lost node that keeps partitions from
// others. Its client has no way back into it, and is waiting for them under a new one.
func (l *Leases) isStranded(known *catalog.Catalog, session *catalog.Session) bool {
	since, down := l.downSince[session.Node]
	return down && l.now-since >= lostNodeLease && !session.Bindable() && len(known.GroupsOf(session)) > 0
}

func (l *Leases) report(c *store.Caller, leader string) {
	l.reports++
	call := relay.Call[[]uint64]{Method: cluster.MethodHeard}
	for _, session := range c.Catalog.Sessions() {
		if session.Heard.Swap(false) || l.reports%idleReportEvery == 0 && !session.IsTicket && mayIdle(c.Catalog, session) {
			call.Fields = append(call.Fields, session.Number)
		}
	}
	if len(call.Fields) == 0 {
		return
	}
	if _, err := cluster.Ask[struct{}](context.Background(), c.Cluster, leader, 0, call); err != nil {
		for _, number := range call.Fields {
			if session := c.Catalog.Session(number); session != nil {
				session.Heard.Store(true)
			}
		}
	}
}
