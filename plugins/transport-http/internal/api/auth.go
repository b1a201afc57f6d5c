package api

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/callers"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/guard"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/shape"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// authTimeout keeps a stuck auth module from holding a request for ever.
const authTimeout = 10 * time.Second

func (c *call) authenticate() (err error) {
	if c.credential, err = c.credentialShown(); err != nil {
		return err
	}
	ctx, cancel := c.within(authTimeout)
	defer cancel()
	if c.caller, err = c.callers.Get(ctx, c.credential); err != nil {
		return c.explainCredential(err)
	}
	c.atFinish(func() { c.callers.Release(c.caller) })
	if c.r.ContentLength < 0 || c.r.ContentLength > guard.Stride {
		// The pool may have a revoked credential, which must get no share of the body budget.
		err = c.checkSession()
		c.heard = false // the body may take long
	}
	return err
}

func (c *call) credentialShown() (module.Credential, error) {
	scheme, bearer, _ := strings.Cut(c.r.Header.Get("Authorization"), " ")
	if _, password, is := c.r.BasicAuth(); is && c.route.Path == profilePath {
		scheme, bearer = "Bearer", password // `go tool pprof` can send no other header
	}
	if bearer = strings.TrimSpace(bearer); strings.EqualFold(scheme, "Bearer") && bearer != "" {
		credential, err := callers.CredentialOf(bearer)
		if err != nil {
			return credential, c.explainCredential(err)
		}
		return credential, nil
	}
	chain := listen.ClientChain(guard.TLS(c.r))
	if len(chain) == 0 || scheme != "" && !strings.EqualFold(scheme, "Bearer") {
		return module.Credential{}, fault.New(fault.TokenMissing, "the request has no `Authorization: Bearer TOKEN` header; get a token from POST /users/login")
	}
	return module.Credential{Kind: module.CredentialCertificate, Certificates: chain}, c.checkOriginOfCertificate()
}

// explainCredential words a failure to open a session with the request's credential.
func (c *call) explainCredential(err error) *fault.Error {
	switch {
	case errors.Is(err, callers.ErrFull):
		return fault.Busy("%d other credentials have requests under way", callers.MaxCallers)
	case !errors.Is(err, module.ErrBadCredential):
		c.host.Logger().Debug("could not check a credential", "error", err)
		return fault.New(wire.StatusNotAccepted, "the credential could not be checked just now; try again")
	case errors.Is(err, callers.ErrExpired):
		return fault.New(wire.StatusUnauthenticated, "the token has expired; log in again")
	}
	switch c.credential.Kind {
	case module.CredentialPassword:
		return fault.New(wire.StatusInvalidCredentials, "wrong username or password, or the user is inactive")
	case module.CredentialCertificate:
		return fault.New(wire.StatusUnauthenticated, "the client certificate of %q stands for no active user", c.credential.Certificates[0].Subject)
	case module.CredentialTicket:
		return fault.New(wire.StatusUnauthenticated, "the token has expired or been revoked; log in again")
	}
	return fault.New(wire.StatusUnauthenticated, "the token is unknown, expired or not meant for this broker, or its user is inactive")
}

func login(c *call, body *shape.Login) (shape.Identity, error) {
	credential := module.Credential{Kind: module.CredentialPassword, Username: body.Username, Secret: module.Secret(body.Password)}
	if remote, err := netip.ParseAddrPort(c.r.RemoteAddr); err == nil {
		credential.Remote = net.TCPAddrFromAddrPort(remote)
	}
	return c.issue(credential)
}

func loginWithToken(c *call, body *shape.Secret) (shape.Identity, error) {
	identity, err := c.issue(module.Credential{Kind: module.CredentialToken, Secret: module.Secret(body.Token)})
	if is(err, wire.StatusUnauthenticated) {
		err = fault.New(wire.StatusInvalidToken, "%v", err)
	}
	return identity, err
}

func refresh(c *call, body *shape.Secret) (shape.Identity, error) {
	credential, err := callers.CredentialOf(body.Token)
	switch {
	case err != nil:
		return shape.Identity{}, c.explainCredential(err)
	case credential.Kind == module.CredentialTicket:
		return c.issue(credential)
	}
	status := wire.StatusUnauthenticated
	if callers.IsJWT(body.Token) {
		status = fault.TokenNotAccepted
	}
	return shape.Identity{}, fault.New(status, "only a token from this broker's logins can be refreshed")
}

// issue trades a credential for a new token.
func (c *call) issue(credential module.Credential) (shape.Identity, error) {
	c.credential = credential
	ctx, cancel := c.within(authTimeout)
	defer cancel()
	session, err := c.host.OpenSession(ctx, credential)
	if err != nil {
		return shape.Identity{}, c.explainCredential(err)
	}
	defer session.Close()
	ticket, expires, err := session.Ticket(ctx, c.TokenLifetime)
	if err != nil {
		return shape.Identity{}, c.explainCredential(err)
	}
	user := session.Principal().UserID
	token, err := callers.NewToken(user, ticket, expires)
	return shape.Identity{UserID: user, AccessToken: shape.AccessToken{Token: token, Expiry: uint64(expires.Unix())}}, err
}

func logout(c *call) (nothing, error) {
	if err := c.checkSession(); err != nil {
		return nothing{}, err
	}
	if err := c.caller.Session.RevokeTicket(c.r.Context()); err != nil {
		return nothing{}, fault.New(wire.StatusOutcomeUnknown, "the token may not have been revoked: %v", err)
	}
	c.callers.Forget(c.caller)
	return nothing{}, nil
}
