package dispatch

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/sessions"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// authTimeout keeps a stuck auth module from holding a connection for ever.
const authTimeout = 8 * time.Second

// ping tells a client whose session is over, unless it has no way to mend that.
func ping(r *Request) error {
	if r.session != nil && r.session.Ended() != 0 && (r.session.Bindable() || r.session.Ended() == wire.EvictSilent) {
		return r.turnAway()
	}
	return nil
}

func legacyLogin(*Request) error { return eviction(wire.EvictMalformedLogin) }

// decodeEntrance reads a login or a bind, whose first bytes name the dialect.
func (r *Request) decodeEntrance(body wire.Body) error {
	dialect, ok := wire.PeekDialect(r.Body)
	switch {
	case !ok:
		return eviction(wire.EvictMalformedLogin)
	case dialect != wire.V011 && dialect != wire.V012:
		return eviction(wire.EvictBadVersion)
	case wire.Decode(r.Body, dialect, body) != nil:
		return eviction(wire.EvictMalformedLogin)
	case r.Header.Client == wire.ClientID{}:
		return wire.StatusInvalidCommand
	}
	if r.dialect = dialect; dialect == wire.V011 {
		return r.checkStamp()
	}
	return nil
}

func login(r *Request) error {
	// Whatever comes of it, the connection no longer acts as its last user.
	r.client.setSession(nil)
	var body wire.Login
	if err := r.decodeEntrance(&body); err != nil {
		return err
	}
	if r.Header.Session != 0 || r.Header.Request != 0 {
		return wire.StatusInvalidCommand
	}
	secret := &body.BindSecret
	if r.dialect == wire.V011 {
		secret = nil
	}

	ctx, cancel := context.WithTimeout(r.life, authTimeout)
	defer cancel()
	session, err := r.client.Auths.Login(ctx, r.caller, r.client.credentialOf(&body), r.Header.Client, secret)
	if err != nil {
		return r.refuseLogin(ctx, &body, err)
	}
	r.commitAt(session.Number)
	return r.enter(session)
}

func (r *Request) refuseLogin(ctx context.Context, body *wire.Login, err error) error {
	switch {
	case errors.Is(err, module.ErrBadCredential):
		r.client.Logger.Debug("refused a login", "client", r.client.origin.Remote, "reason", err)
		if body.Username == "" {
			return eviction(wire.EvictBadToken)
		}
		return eviction(wire.EvictBadPassword)
	case errors.Is(err, wire.StatusWrongSession):
		return eviction(wire.EvictSessionFailure)
	}
	if _, expected := errors.AsType[wire.Status](err); !expected && ctx.Err() == nil {
		r.client.Logger.Warn("could not check a login", "error", err)
	}
	return wire.StatusNotAccepted
}

func (c *Client) credentialOf(login *wire.Login) module.Credential {
	switch {
	case c.origin.Credential != nil:
		return *c.origin.Credential
	case login.Username != "":
		return module.Credential{Kind: module.CredentialPassword, Username: login.Username, Secret: module.Secret(login.Secret), Remote: c.origin.Remote}
	case login.Secret == "" && login.Context == "" && len(c.origin.Certificates) > 0:
		return module.Credential{Kind: module.CredentialCertificate, Certificates: c.origin.Certificates}
	}
	return module.Credential{Kind: module.CredentialToken, Secret: module.Secret(cmp.Or(login.Secret, login.Context))}
}

func bind(r *Request) error {
	var body wire.Bind
	if err := r.decodeEntrance(&body); err != nil {
		return err
	}
	if r.dialect == wire.V011 {
		return wire.StatusInvalidCommand
	}
	session, err := sessions.Bind(r.life, r.caller.Store, &body)
	if err != nil {
		return err
	}
	return r.enter(session)
}

func (r *Request) enter(session *catalog.Session) error {
	session.Heard.Store(true)
	r.client.setSession(session)
	r.client.spoken.Store(uint32(r.dialect))
	return r.respond(&wire.LoggedIn{
		UserID: session.Principal().UserID, Session: session.Number, Dialect: r.dialect, ServerVersion: r.client.Node.Version(),
	})
}

func logout(r *Request) error {
	position := r.caller.Catalog.Position()
	if r.session != nil && r.session.Ended() == 0 {
		var err error
		if position, err = sessions.End(r.caller, wire.EvictNoSession, r.session.Number); err != nil {
			return err
		}
	}
	r.client.setSession(nil)
	r.commitAt(max(position, 1))
	return nil
}

// attach lets a 0.11 data connection act for the groups of its user's main one.
func attach(r *Request, ticket *wire.Ticket) error {
	main := r.caller.Catalog.Session(ticket.Session)
	if main == nil || main.Client != ticket.Client || main.Auth != r.session.Auth || !main.Principal().Is(r.session.Principal()) {
		return wire.StatusUnauthenticated
	}
	r.client.attached.Store(main)
	return nil
}
