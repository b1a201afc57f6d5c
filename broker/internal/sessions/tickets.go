package sessions

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"slices"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/store"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// NewTicket returns a secret that stands for a credential's holder. It is the
// client id and bind secret of a session, so the catalog has only its hash.
func (auths *Chain) NewTicket(ctx context.Context, c *store.Caller, credential module.Credential, lifetime time.Duration) (module.Secret, time.Time, error) {
	var client wire.ClientID
	var secret wire.BindSecret
	rand.Read(client[:])
	rand.Read(secret[:])
	ticket, err := auths.open(ctx, c, credential, func(login *catalog.Login) {
		until := uint64(max(time.Now().Add(lifetime).UnixMicro(), 1))
		// A ticket may renew itself, but not outlast another credential's expiry.
		if login.Limit != 0 {
			until = min(until, login.Limit)
		}
		login.Client, login.SecretHash, login.Term = client[:], hash(&secret), catalog.Term{Until: until, IsTicket: true, Limit: login.Limit, Via: login.Via}
	})
	if err != nil {
		return "", time.Time{}, err
	}
	return module.Secret(base64.RawURLEncoding.EncodeToString(slices.Concat(client[:], secret[:]))), time.UnixMicro(int64(ticket.Until)), nil
}

func findTicket(known *catalog.Catalog, text module.Secret) (*catalog.Session, error) {
	var client wire.ClientID
	var secret wire.BindSecret
	raw, err := base64.RawURLEncoding.Strict().DecodeString(string(text))
	if err != nil || len(raw) != len(client)+len(secret) {
		return nil, module.ErrBadCredential
	}
	copy(secret[:], raw[copy(client[:], raw):])
	ticket := known.SessionOf(client)
	if ticket == nil || !ticket.IsTicket || hasExpired(ticket.Term) || subtle.ConstantTimeCompare(ticket.SecretHash, hash(&secret)) == 0 {
		return nil, module.ErrBadCredential
	}
	return ticket, nil
}
