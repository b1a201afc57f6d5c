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

// Leases ends silent sessions. One goroutine uses it; the zero value is ready.
type Leases struct {
	heardAt map[uint64]time.Time
	// under is the catalog's leadership at the last call.
	under   cluster.Leadership
	reports int
}

// Tend is to be called about once a second. What fails is tried again then.
func (l *Leases) Tend(c *store.Caller) {
	if !l.judges(c) {
		return
	}
	now, live := time.Now(), c.Catalog.Sessions()
	heardAt := make(map[uint64]time.Time, len(live))
	var expired []uint64
	for _, session := range live {
		last, known := l.heardAt[session.Number]
		if session.Heard.Swap(false) || !known || now.Sub(last) >= Lease && mayIdle(c.Catalog, session) {
			last = now
		}
		if heardAt[session.Number] = last; now.Sub(last) >= Lease || hasExpired(session.Term) {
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
