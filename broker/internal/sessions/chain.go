package sessions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Auth is an instance of an auth module.
type Auth struct {
	ID string
	module.Authenticator
}

// Chain is the auth modules that are asked, in order. Set comes before any other
// use. One goroutine at a time may change it, while others log in.
type Chain struct {
	Throttle *Throttle
	current  atomic.Pointer[lineup]
}

// lineup is the modules between two changes.
type lineup struct {
	auths []Auth
	// resumed, unless nil, says that some may be stopped, and is closed when that is over.
	resumed chan struct{}
}

// Set replaces the modules, and lets the logins that waited go on.
func (auths *Chain) Set(modules []Auth) {
	if old := auths.current.Swap(&lineup{auths: modules}); old != nil && old.resumed != nil {
		close(old.resumed)
	}
}

// Suspend makes logins wait for the next Set.
func (auths *Chain) Suspend() {
	if old := auths.current.Load(); old.resumed == nil {
		auths.current.Store(&lineup{auths: old.auths, resumed: make(chan struct{})})
	}
}

// Suspended says whether some of the modules may be stopped.
func (auths *Chain) Suspended() bool { return auths.current.Load().resumed != nil }

// Identify returns the login that a credential earns, but for its client and secret.
func (auths *Chain) Identify(ctx context.Context, known *catalog.Catalog, credential module.Credential) (login catalog.Login, err error) {
	err = auths.Throttle.guard(ctx, credential, func() error {
		login, err = auths.identify(ctx, known, credential)
		return err
	})
	return login, err
}

func (auths *Chain) identify(ctx context.Context, known *catalog.Catalog, credential module.Credential) (catalog.Login, error) {
	for {
		asked := auths.current.Load()
		if asked.resumed != nil && credential.Kind != module.CredentialTicket {
			select {
			case <-asked.resumed:
				continue
			case <-ctx.Done():
				return catalog.Login{}, wire.StatusNotAccepted
			}
		}
		// A module that was stopped meanwhile may have said anything, "not mine" included.
		if login, err := asked.identify(ctx, known, credential); auths.current.Load() == asked {
			return login, err
		}
	}
}

func (l *lineup) identify(ctx context.Context, known *catalog.Catalog, credential module.Credential) (catalog.Login, error) {
	login := catalog.Login{CheckedAt: known.Position()}
	if credential.Kind == module.CredentialTicket {
		ticket, err := findTicket(known, credential.Secret)
		if err == nil {
			login.Principal, login.Auth, login.Term = *ticket.Principal(), ticket.Auth, catalog.Term{Until: ticket.Until, Ticket: ticket.Number, Limit: ticket.Limit, Via: ticket.Via}
		}
		return login, err
	}
	principal, auth, err := l.ask(ctx, credential)
	if !principal.ExpiresAt.IsZero() {
		login.Until = uint64(max(principal.ExpiresAt.UnixMicro(), 1))
		login.Limit = login.Until
	}
	if err == nil && principal.ActAs != "" {
		login.Via = auth
		principal, auth, err = l.actAs(ctx, principal)
	}
	if err == nil && hasExpired(login.Term) {
		err = module.ErrBadCredential
	}
	login.Principal, login.Auth = catalog.PrincipalOf(principal), auth
	return login, err
}

// actAs returns the user that a module says the holder of a credential is.
func (l *lineup) actAs(ctx context.Context, holder module.Principal) (module.Principal, string, error) {
	user, auth, err := l.ask(ctx, module.Credential{Kind: module.CredentialOperator, Username: holder.ActAs})
	switch {
	case errors.Is(err, module.ErrBadCredential), err == nil && user.ActAs != "":
		err = fmt.Errorf("%w: it stands for %q, and no auth module has such an active user", module.ErrBadCredential, holder.ActAs)
	case err == nil && user.UserID == rootID && !holder.MayBeRoot:
		err = fmt.Errorf("%w: it stands for the root user, which takes a rule that names both", module.ErrBadCredential)
	}
	return user, auth, err
}

const rootID = 0

func (l *lineup) ask(ctx context.Context, credential module.Credential) (module.Principal, string, error) {
	for _, auth := range l.auths {
		if principal, err := auth.Authenticate(ctx, credential); !errors.Is(err, module.ErrNotMine) {
			return principal, auth.ID, err
		}
	}
	return module.Principal{}, "", module.ErrBadCredential
}

// UserManager returns the first instance that keeps users, or nil.
func (auths *Chain) UserManager() (module.UserManager, string) {
	for _, auth := range auths.current.Load().auths {
		if users, keeps := auth.Authenticator.(module.UserManager); keeps {
			return users, auth.ID
		}
	}
	return nil, ""
}

func (auths *Chain) has(id string) bool {
	return slices.ContainsFunc(auths.current.Load().auths, func(auth Auth) bool { return auth.ID == id })
}
