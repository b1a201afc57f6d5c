package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/galgo-mq/galgo/sdk/module"
)

func (i *Instance) operator() module.Credential {
	return module.Credential{Kind: module.CredentialOperator, Username: i.Config.User}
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
	principal, _, err := i.services.Dispatcher.Auths.Authenticate(ctx, credential)
	if err != nil {
		return nil, err
	}
	s := &session{instance: i, credential: credential, principal: principal}
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

// session keeps its credential and shows it again at each login, so it is
// worth no more than the credential is by then.
type session struct {
	instance   *Instance
	credential module.Credential
	principal  module.Principal

	mu      sync.Mutex
	life    context.Context
	end     context.CancelFunc
	streams sync.WaitGroup
}

func (s *session) Principal() module.Principal { return s.principal }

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
		_ = s.instance.serve(s.life, far, &s.credential) // its client sees the pipe close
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
