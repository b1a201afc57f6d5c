// Package sessions opens, finds and expires sessions, which live in the catalog.
//
// Only two things are in this package's memory, and a start forgets both: the
// [Leases], which one goroutine tends, and a [Throttle]'s tables, behind its lock.
package sessions

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func hasExpired(term catalog.Term) bool {
	return term.Until != 0 && term.Until <= uint64(time.Now().UnixMicro())
}

// maxLoginAttempts bounds how often revocations may overtake one login.
const maxLoginAttempts = 4

// Login opens a session. With no bind secret, it is to end with its connection.
func (auths *Chain) Login(ctx context.Context, c *store.Caller, credential module.Credential, client wire.ClientID, secret *wire.BindSecret) (*catalog.Session, error) {
	return auths.open(ctx, c, credential, func(login *catalog.Login) {
		if login.Client = client[:]; secret != nil {
			login.SecretHash = hash(secret)
		}
	})
}

func (auths *Chain) open(ctx context.Context, c *store.Caller, credential module.Credential, complete func(*catalog.Login)) (*catalog.Session, error) {
	if err := c.CatchUp(ctx); err != nil {
		return nil, err
	}
	for range maxLoginAttempts {
		login, err := auths.Identify(ctx, c.Catalog, credential)
		if err != nil {
			return nil, err
		}
		login.Node = c.NodeName()
		complete(&login)
		outcome, err := c.Commit(&catalog.Command{Login: &login})
		switch {
		case err != nil:
			return nil, err
		case outcome.Status == wire.StatusWrongSession:
			return nil, outcome.Status
		}
		if session := c.Catalog.Session(outcome.ID); session != nil {
			session.Connected.Store(true)
			return session, nil
		}
	}
	return nil, wire.StatusNotAccepted
}

func hash(secret *wire.BindSecret) []byte {
	sum := sha256.Sum256(secret[:])
	return sum[:]
}

// Bind finds the session that a further connection asks for. Only to refuse
// does it need the catalog's leader.
func Bind(ctx context.Context, opened *store.Store, bind *wire.Bind) (*catalog.Session, error) {
	if session, err := findBound(opened.Catalog, bind); err == nil {
		return session, nil
	}
	if err := opened.CatchUp(ctx); err != nil {
		return nil, err
	}
	return findBound(opened.Catalog, bind)
}

func findBound(known *catalog.Catalog, bind *wire.Bind) (*catalog.Session, error) {
	behind := max(bind.Watermark, bind.Session) > known.Position()
	session := known.SessionOf(bind.Client)
	switch {
	case session == nil && bind.Session == 0:
		return nil, wire.StatusNotAccepted // its login may be on its way
	case session == nil, session.IsTicket, subtle.ConstantTimeCompare(session.SecretHash, hash(&bind.BindSecret)) == 0:
		// The catalog has caught up, so a client that has seen more knew other data.
		return nil, wire.StatusUnauthenticated
	case behind:
		return nil, wire.StatusNotAccepted
	case bind.Session != 0 && bind.Session != session.Number:
		return nil, wire.StatusWrongSession
	}
	return session, nil
}

// End ends sessions, and returns the position of that.
func End(c *store.Caller, reason wire.EvictionReason, numbers ...uint64) (uint64, error) {
	outcome, err := c.Commit(&catalog.Command{EndSessions: &catalog.EndSessions{Numbers: numbers, Reason: reason}})
	return outcome.Op, err
}
