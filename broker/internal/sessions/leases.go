package sessions

import (
	"slices"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/cluster"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Lease is how long a session may be silent.
const Lease = 36 * time.Second

const (
	// lostNodeLease is how long a group's member outlasts the node that had its only connection.
	lostNodeLease = 5 * time.Second
	// longestStep is the most that counts of the time between two calls of Tend.
	longestStep = 3 * time.Second
)

// lease is a variable for the tests of a cluster, which has no fake clock.
var lease = Lease

// Leases ends silent sessions. One goroutine uses it; the zero value is ready.
type Leases struct {
	// now is a clock that stands still while this process does. A leader that was
	// paused has heard nobody, and would have its successor end every session.
	now      time.Duration
	tendedAt time.Time
	heardAt  map[uint64]time.Duration
	// downSince has the nodes that are down.
	downSince map[string]time.Duration
	// under is the catalog's leadership at the last call.
	under   cluster.Leadership
	reports int
}

// Tend is to be called about once a second. What fails is tried again then.
func (l *Leases) Tend(c *store.Caller) {
	l.now, l.tendedAt = l.now+min(time.Since(l.tendedAt), longestStep), time.Now()
	if !l.judges(c) {
		return
	}
	l.noteDown(c.NodesDown())
	now, live := l.now, c.Catalog.Sessions()
	heardAt := make(map[uint64]time.Duration, len(live))
	var expired []uint64
	for _, session := range live {
		last, known := l.heardAt[session.Number]
		if session.Heard.Swap(false) || !known || now-last >= lease && mayIdle(c.Catalog, session) {
			last = now
		}
		if heardAt[session.Number] = last; now-last >= lease || hasExpired(session.Term) || l.isStranded(c.Catalog, session) {
			expired = append(expired, session.Number)
		}
	}
	l.heardAt = heardAt
	_ = endAll(c, wire.EvictSilent, expired)
}

// mayIdle holds for a ticket, and for a 0.11 connection that keeps no partition from others.
// Such a client need not ping, and has no way back into its session.
func mayIdle(known *catalog.Catalog, session *catalog.Session) bool {
	return session.IsTicket || !session.Bindable() && session.Connected.Load() && len(known.GroupsOf(session)) == 0
}

// EndOrphans ends the sessions that an earlier run of this node left and that no client
// can come back to: those that had one connection, and those of a removed auth module.
func EndOrphans(c *store.Caller, auths *Chain) error {
	var orphans []uint64
	for _, session := range c.Catalog.Sessions() {
		vouched := auths.has(session.Auth) && (session.Via == "" || auths.has(session.Via))
		if session.Node == c.NodeName() && (!session.Bindable() || !vouched) {
			orphans = append(orphans, session.Number)
		}
	}
	return endAll(c, wire.EvictNoSession, orphans)
}

func endAll(c *store.Caller, reason wire.EvictionReason, numbers []uint64) error {
	if len(numbers) == 0 {
		return nil
	}
	slices.Sort(numbers)
	_, err := End(c, reason, numbers...)
	return err
}
