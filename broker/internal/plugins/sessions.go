package plugins

import (
	"context"
	"errors"

	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

var (
	errNoSession    = errors.New("the session is closed")
	errNoConnection = errors.New("the connection is closed")
)

func (s *services) Connect(r *pluginv1.ConnectRequest, call pluginv1.Host_ConnectServer) error {
	peer, err := bridge.DecodePeer(r.Peer)
	if err != nil {
		return err
	}
	connection, err := s.host.Connect(peer)
	if err != nil {
		return err
	}
	defer connection.Close()
	id, err := s.connections.add(connection)
	if err != nil {
		return err
	}
	defer s.connections.remove(id)
	if err := call.Send(&pluginv1.ConnectResponse{Connection: id}); err != nil {
		return err
	}
	select {
	case <-connection.Done():
	case <-call.Context().Done():
	}
	return nil
}

func (s *services) OpenSession(r *pluginv1.OpenSessionRequest, call pluginv1.Host_OpenSessionServer) error {
	credential, err := bridge.DecodeCredential(r.Credential)
	if err != nil {
		return err
	}
	session, err := s.host.OpenSession(call.Context(), credential)
	if err != nil {
		return err
	}
	defer session.Close()
	id, err := s.sessions.add(session)
	if err != nil {
		return err
	}
	defer s.sessions.remove(id)
	if err := call.Send(&pluginv1.OpenSessionResponse{Session: id, Principal: bridge.EncodePrincipal(session.Principal())}); err != nil {
		return err
	}
	<-call.Context().Done()
	return nil
}

func (s *services) IssueTicket(ctx context.Context, r *pluginv1.IssueTicketRequest) (*pluginv1.IssueTicketResponse, error) {
	session, found := s.sessions.get(r.Session)
	if !found {
		return nil, errNoSession
	}
	ticket, expires, err := session.Ticket(ctx, r.Lifetime.AsDuration())
	return &pluginv1.IssueTicketResponse{Ticket: []byte(ticket), ExpiresAt: bridge.EncodeTime(expires)}, err
}

func (s *services) RevokeTicket(ctx context.Context, r *pluginv1.RevokeTicketRequest) (*pluginv1.RevokeTicketResponse, error) {
	session, found := s.sessions.get(r.Session)
	if !found {
		return nil, errNoSession
	}
	return &pluginv1.RevokeTicketResponse{}, session.RevokeTicket(ctx)
}
