package plugin

import (
	"context"
	"fmt"
	"net"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

// session lasts as long as its call to the broker.
type session struct {
	host      *host
	id        uint64
	principal module.Principal
	life      context.Context
	end       context.CancelFunc
}

func (h *host) OpenSession(ctx context.Context, credential module.Credential) (module.Session, error) {
	if !utf8.ValidString(credential.Username) {
		return nil, fmt.Errorf("%w: the username is not UTF-8", module.ErrBadCredential)
	}
	s := &session{host: h}
	s.life, s.end = context.WithCancel(h.life)
	disarm := context.AfterFunc(ctx, s.end)
	opened, err := first(h.broker.OpenSession(s.life, &pluginv1.OpenSessionRequest{Credential: bridge.EncodeCredential(credential)}))
	if !disarm() {
		err = ctx.Err()
	}
	if err != nil {
		s.end()
		return nil, err
	}
	s.id, s.principal = opened.Session, bridge.DecodePrincipal(opened.Principal)
	return s, nil
}

func (s *session) Principal() module.Principal { return s.principal }

func (s *session) Dial(context.Context, string) (net.Conn, error) {
	if s.life.Err() != nil {
		return nil, fmt.Errorf("the session is closed: %w", net.ErrClosed)
	}
	socket, _, err := s.host.open(&pluginv1.Opening{Source: &pluginv1.Opening_Session{Session: s.id}}, nil)
	if err != nil {
		return nil, err
	}
	return socket, nil
}

func (s *session) Ticket(ctx context.Context, lifetime time.Duration) (module.Secret, time.Time, error) {
	response, err := s.host.broker.IssueTicket(ctx, &pluginv1.IssueTicketRequest{Session: s.id, Lifetime: durationpb.New(lifetime)})
	return module.Secret(response.GetTicket()), bridge.DecodeTime(response.GetExpiresAt()), err
}

func (s *session) RevokeTicket(ctx context.Context) error {
	_, err := s.host.broker.RevokeTicket(ctx, &pluginv1.RevokeTicketRequest{Session: s.id})
	return err
}

func (s *session) Close() error {
	s.end()
	return nil
}
