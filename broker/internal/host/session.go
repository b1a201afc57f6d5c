package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/broker/internal/sessions"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (i *Instance) operator() module.Credential {
	return module.Credential{Kind: module.CredentialOperator, Username: i.Config.User}
}

func (i *Instance) identify(ctx context.Context, credential module.Credential) (catalog.Login, error) {
	opened, err := i.state.store(ctx)
	if err != nil {
		return catalog.Login{}, err
	}
	if i.services.Dispatcher.Early.Load() && i.Config.Kind == module.KindTransport {
		return catalog.Login{}, wire.StatusNotAccepted
	}
	if err := opened.CatchUp(ctx); err != nil {
		return catalog.Login{}, err
	}
	return i.services.Dispatcher.Auths.Identify(ctx, opened.Catalog, credential)
}

func (f facade) OpenSession(ctx context.Context, credential module.Credential) (module.Session, error) {
	i := f.instance
	switch {
	case credential.Kind == module.CredentialOperator:
		return nil, fmt.Errorf("%w: only the operator names a module's user", module.ErrBadCredential)
	case credential.Kind == 0 && i.Config.User == "":
		return nil, fmt.Errorf("%w: set `user` in the block of %s", module.ErrBadCredential, i.Config.ID())
	case credential.Kind == 0:
		credential = i.operator()
	}
	login, err := i.identify(ctx, credential)
	if err != nil {
		return nil, err
	}
	s := &session{instance: i, credential: credential, login: login}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// session keeps its credential and shows it again at each login, so it is
// worth no more than the credential is by then.
type session struct {
	instance   *Instance
	credential module.Credential
	login      catalog.Login

	mu      sync.Mutex
	life    context.Context
	end     context.CancelFunc
	streams sync.WaitGroup
}

func (s *session) Principal() module.Principal {
	principal := s.login.Principal.ForModule()
	if s.login.Until != 0 {
		principal.ExpiresAt = time.UnixMicro(int64(s.login.Until))
	}
	return principal
}

func (s *session) Ticket(ctx context.Context, lifetime time.Duration) (module.Secret, time.Time, error) {
	dispatcher := s.instance.services.Dispatcher
	return dispatcher.Auths.NewTicket(ctx, dispatcher.Store.NewCaller(), s.credential, lifetime)
}

func (s *session) RevokeTicket(context.Context) (err error) {
	if s.login.Ticket != 0 {
		_, err = sessions.End(s.instance.services.Dispatcher.Store.NewCaller(), wire.EvictNoSession, s.login.Ticket)
	}
	return err
}

var errSessionClosed = errors.New("the session is closed")

func (s *session) Dial(context.Context, string) (net.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil, errSessionClosed
	}
	near, far := net.Pipe()
	s.streams.Go(func() {
		defer context.AfterFunc(s.life, func() { far.Close() })()
		_ = s.instance.serve(s.life, far, module.Peer{}, &s.credential) // its client sees the pipe close
	})
	return near, nil
}

func (s *session) Close() error {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.streams.Wait()
	return nil
}
