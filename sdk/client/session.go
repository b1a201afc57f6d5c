package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

var sdk = wire.SDK{Name: "galgo-go", Version: "1"}

const (
	producerIDBits = 20
	// maxBindRefusals ends the wait for a broker that says it is behind. One
	// whose data was replaced would say so for ever.
	maxBindRefusals = 8
	// bindGrace is how long refusals do not count in a cluster, where they come
	// quickly, and an election may be their cause.
	bindGrace = 10 * time.Second
)

// session is one login, which may outlive many connections.
type session struct {
	client wire.ClientID
	secret wire.BindSecret
	number uint64
	// watermark is the highest catalog position seen. It starts at the login's
	// own, which is past all that earlier sessions saw.
	watermark    atomic.Uint64
	producers    atomic.Uint64
	bindRefusals int
	refusedSince time.Time
}

func (s *session) observe(position uint64) {
	for seen := s.watermark.Load(); position > seen && !s.watermark.CompareAndSwap(seen, position); {
		seen = s.watermark.Load()
	}
}

// newProducerID returns an id that no other producer has had, unless the
// session has none left.
func (s *session) newProducerID() (id uint64, ok bool) {
	n := s.producers.Add(1)
	return s.number<<producerIDBits | n, n < 1<<producerIDBits
}

func (s *session) spent() bool {
	return s.producers.Load() >= 1<<producerIDBits || s.bindRefusals >= maxBindRefusals
}

// authenticate binds conn to the client's session, or to a new one if that is gone.
func (c *Client) authenticate(ctx context.Context, conn *conn) error {
	if c.session != nil && !c.session.spent() {
		err := bind(ctx, conn, c.session)
		if c.session.noteBind(err, c.clustered()); !isSessionGone(err) {
			return err
		}
		c.session = nil
	}
	s, err := c.login(ctx, conn)
	if err == nil {
		c.session = s
	}
	return err
}

func bind(ctx context.Context, conn *conn, s *session) error {
	r := request{command: wire.CommandBind}
	body := wire.Bind{SDK: sdk, Client: s.client, Session: s.number, Watermark: s.watermark.Load(), BindSecret: s.secret}
	if err := r.encode(&body); err != nil {
		return err
	}
	conn.session = s
	_, err := conn.roundTrip(ctx, &r)
	return err
}

func isSessionGone(err error) bool {
	return isAny(err, wire.StatusUnauthenticated, wire.StatusStaleClient, wire.StatusOutcomeUnknown, wire.StatusWrongSession)
}

func (s *session) noteBind(err error, clustered bool) {
	switch {
	case err == nil:
		s.bindRefusals, s.refusedSince = 0, time.Time{}
	case !errors.Is(err, wire.StatusNotAccepted):
	case clustered && s.refusedSince.IsZero():
		s.refusedSince = time.Now()
	case !clustered || time.Since(s.refusedSince) >= bindGrace:
		s.bindRefusals++
	}
}

func (c *Client) login(ctx context.Context, conn *conn) (*session, error) {
	payload, err := c.showCredentials(ctx, conn, wire.CommandLogin)
	if err != nil {
		return nil, err
	}
	var loggedIn wire.LoggedIn
	if decode(payload, &loggedIn) != nil || loggedIn.Session == 0 {
		return nil, linkError{errBadReply}
	}
	conn.session.number = loggedIn.Session
	conn.session.observe(loggedIn.Session)
	return conn.session, nil
}

// showCredentials gives conn a new identity, and runs a command that takes a login's body.
func (c *Client) showCredentials(ctx context.Context, conn *conn, command wire.Command) ([]byte, error) {
	s := new(session)
	rand.Read(s.client[:])
	rand.Read(s.secret[:])
	c.mu.Lock()
	who := c.credentials
	c.mu.Unlock()
	r := request{command: command}
	body := wire.Login{SDK: sdk, BindSecret: s.secret, Username: who.username, Secret: who.secret}
	if !isShortText(who.secret) {
		body.Secret, body.Context = "", who.secret
	}
	if err := r.encode(&body); err != nil {
		return nil, err
	}
	conn.session = s
	payload, err := conn.roundTrip(ctx, &r)
	// These come as evictions, but no new connection would mend them.
	switch {
	case errors.Is(err, wire.StatusInvalidCredentials):
		return nil, fmt.Errorf("cannot log in as %q: %w; check the username and password", who.username, wire.StatusInvalidCredentials)
	case errors.Is(err, wire.StatusInvalidToken) && who.secret != "":
		return nil, fmt.Errorf("cannot log in: %w; check the token, and that its user is active", wire.StatusInvalidToken)
	case errors.Is(err, wire.StatusInvalidToken) && c.config.tls.hasCertificate():
		return nil, fmt.Errorf("cannot log in by certificate: %w; check that the broker asks for one, and maps it to an active user", wire.StatusInvalidToken)
	case errors.Is(err, wire.StatusInvalidToken):
		return nil, fmt.Errorf("cannot log in: %w; give a username and password", wire.StatusInvalidToken)
	case errors.Is(err, wire.StatusIncompatibleVersion):
		return nil, fmt.Errorf("cannot log in: %w; this client needs protocol 0.12.2", wire.StatusIncompatibleVersion)
	}
	return payload, err
}
