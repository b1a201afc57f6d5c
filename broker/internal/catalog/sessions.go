package catalog

import (
	"bytes"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// MaxSessions is how many a broker or a cluster may have.
	MaxSessions = 65536
	// Tickets last long, and must leave room for other logins.
	maxTickets       = MaxSessions / 2
	maxTicketsOfUser = 1024
)

// Session is one login.
type Session struct {
	// Number is the position of its login, so it never repeats.
	Number uint64
	Client wire.ClientID
	// SecretHash is that of its bind secret. Without one, the session ends with
	// its connection.
	SecretHash []byte
	// Auth is the module instance that vouched for it.
	Auth string
	// Node is where it logged in, in a cluster.
	Node string
	Term
	// Heard and Connected are for whoever keeps the leases, and no part of the
	// catalog's state. Every request sets the first. The second is cleared when
	// a session that is not bindable loses its connection.
	Heard, Connected atomic.Bool

	principal atomic.Pointer[Principal]
	ended     atomic.Uint32

	// The rest is guarded by the catalog's lock. groups may name deleted ones.
	receipts receipts
	groups   []GroupTarget
}

// Term is what ends a session, beside a logout, a revocation and its lease.
type Term struct {
	// Until, unless 0, is the time at which it expires.
	Until uint64 `json:"until,omitempty"`
	// IsTicket marks one that makes no requests and has no lease. It only stands
	// for its principal at the logins of others, whose Ticket it then is.
	IsTicket bool   `json:"is_ticket,omitempty"`
	Ticket   uint64 `json:"ticket,omitempty"`
	// Limit, unless 0, is the expiry of the credential that a line of tickets began with.
	Limit uint64 `json:"limit,omitempty"`
	// Via, unless empty, is the instance that let the holder act as another's user.
	Via string `json:"via,omitempty"`
}

// Principal is a [module.Principal] as the catalog stores it.
type Principal struct {
	UserID uint32  `json:"user_id"`
	Name   string  `json:"name"`
	Grants []Grant `json:"grants"`
	Proof  string  `json:"proof,omitempty"`
}

// Grant is a [module.Grant] as the catalog stores it.
type Grant struct {
	Stream uint64      `json:"stream,omitempty"`
	Topic  uint64      `json:"topic,omitempty"`
	Rights wire.Rights `json:"rights"`
}

// PrincipalOf returns a copy of what a module said.
func PrincipalOf(p module.Principal) Principal {
	stored := Principal{UserID: p.UserID, Name: p.Name, Proof: p.Proof}
	for _, grant := range p.Grants {
		stored.Grants = append(stored.Grants, Grant(grant))
	}
	return stored
}

// ForModule returns a copy of the principal.
func (p *Principal) ForModule() module.Principal {
	shown := module.Principal{UserID: p.UserID, Name: p.Name, Proof: p.Proof}
	for _, grant := range p.Grants {
		shown.Grants = append(shown.Grants, module.Grant(grant))
	}
	return shown
}

// Is says whether two principals of one auth module are the same user.
func (p *Principal) Is(other *Principal) bool {
	return p.UserID == other.UserID && p.Name == other.Name
}

// Principal returns who the session acts as, with the grants that hold now.
func (s *Session) Principal() *Principal { return s.principal.Load() }

// Ended says why the session is over, and is 0 while it lasts.
func (s *Session) Ended() wire.EvictionReason { return wire.EvictionReason(s.ended.Load()) }

// Bindable says whether the session outlives its connections.
func (s *Session) Bindable() bool { return s.SecretHash != nil }

// Session returns a live session, or nil.
func (c *Catalog) Session(number uint64) *Session {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.sessions[number]
}

// SessionOf returns a client's live, bindable session, or nil.
func (c *Catalog) SessionOf(client wire.ClientID) *Session {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byClient[client]
}

// Sessions returns the live sessions, in no order.
func (c *Catalog) Sessions() []*Session {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.sessions))
}

// GroupsOf returns the groups that a session is a member of.
func (c *Catalog) GroupsOf(s *Session) []GroupTarget {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.View().existing(s.groups)
}

type storedSession struct {
	Number uint64 `json:"number"`
	Login
	Receipts receipts `json:"receipts"`
}

func (s *Session) stored() storedSession {
	return storedSession{s.Number, Login{Client: s.Client[:], SecretHash: s.SecretHash, Auth: s.Auth, Node: s.Node, Term: s.Term, Principal: *s.Principal()}, s.receipts}
}

func (c *Catalog) addSession(stored storedSession) {
	s := &Session{Number: stored.Number, SecretHash: stored.SecretHash, Auth: stored.Auth, Node: stored.Node, Term: stored.Term, receipts: stored.Receipts}
	copy(s.Client[:], stored.Client)
	c.keepSession(s, stored.Principal)
}

func (c *Catalog) keepSession(s *Session, principal Principal) {
	s.principal.Store(&principal)
	if c.sessions[s.Number] = s; s.Bindable() {
		c.byClient[s.Client] = s
	}
}

// restoreSessions ends the sessions that are not among those stored.
func (c *Catalog) restoreSessions(all []storedSession) {
	old := c.sessions
	c.sessions, c.byClient = map[uint64]*Session{}, map[wire.ClientID]*Session{}
	for _, stored := range all {
		s := old[stored.Number]
		if delete(old, stored.Number); s == nil {
			c.addSession(stored)
			continue
		}
		s.receipts, s.groups = stored.Receipts, nil
		c.keepSession(s, stored.Principal)
	}
	for _, s := range old {
		s.ended.Store(uint32(wire.EvictNoSession))
	}
}

// Login opens a session, or finds the one that the same login opened before.
type Login struct {
	Client     []byte    `json:"client"`
	SecretHash []byte    `json:"secret_hash,omitempty"`
	Auth       string    `json:"auth"`
	Node       string    `json:"node,omitempty"`
	Principal  Principal `json:"principal"`
	Term
	// CheckedAt is the catalog's position from before the credential was checked.
	CheckedAt uint64 `json:"checked_at,omitempty"`
}

func (l *Login) apply(t *transaction) wire.Status {
	var client wire.ClientID
	copy(client[:], l.Client)
	for _, auth := range [...]string{l.Auth, l.Via} {
		if state := t.modules[auth]; state != nil && state.RevokedAt > l.CheckedAt {
			return wire.StatusNotAccepted
		}
	}
	if l.Ticket != 0 && t.sessions[l.Ticket] == nil {
		return wire.StatusNotAccepted
	}
	if first := t.byClient[client]; first != nil && l.SecretHash != nil {
		if first.IsTicket || first.Auth != l.Auth || !first.Principal().Is(&l.Principal) || !bytes.Equal(first.SecretHash, l.SecretHash) {
			return wire.StatusWrongSession
		}
		t.outcome.ID = first.Number
		return wire.StatusOK
	}
	if l.IsTicket && !t.makeRoomForTicket(l) || len(t.sessions) == MaxSessions {
		return wire.StatusNotAccepted
	}
	t.outcome.ID = t.outcome.Op
	t.addSession(storedSession{Number: t.outcome.Op, Login: *l})
	return wire.StatusOK
}

// EndSessions ends sessions, and their memberships.
type EndSessions struct {
	Numbers []uint64            `json:"numbers"`
	Reason  wire.EvictionReason `json:"reason"`
}

func (e *EndSessions) apply(t *transaction) wire.Status {
	for _, number := range e.Numbers {
		if session := t.sessions[number]; session != nil {
			t.endSession(session, e.Reason)
		}
	}
	return wire.StatusOK
}

func (t *transaction) endSession(s *Session, reason wire.EvictionReason) {
	s.ended.Store(uint32(max(reason, wire.EvictNoSession)))
	for _, target := range t.next.existing(s.groups) {
		_ = (&Membership{target, s.Number}).leave(t)
	}
	if delete(t.sessions, s.Number); s.Bindable() {
		delete(t.byClient, s.Client)
	}
	if s.IsTicket {
		t.endWhere(func(other *Session) bool { return other.Ticket == s.Number })
	}
}

// endWhere goes in order, as ending one session decides who gets its partitions.
func (t *transaction) endWhere(matches func(*Session) bool) {
	var numbers []uint64
	for number, session := range t.sessions {
		if matches(session) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	_ = (&EndSessions{Numbers: numbers}).apply(t)
}

func (t *transaction) makeRoomForTicket(l *Login) bool {
	var all, own int
	var oldest *Session
	for _, s := range t.sessions {
		if !s.IsTicket {
			continue
		}
		if s.Auth == l.Auth && s.Principal().Is(&l.Principal) {
			if own++; oldest == nil || s.Number < oldest.Number {
				oldest = s
			}
		}
		all++
	}
	if own < maxTicketsOfUser {
		return all < maxTickets
	}
	t.endSession(oldest, wire.EvictNoSession)
	return true
}
