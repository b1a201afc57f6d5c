package auth_test

import (
	"crypto/rand"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// session speaks raw frames. Unlike the Go client it never logs in again by
// itself, which would hide that a session had ended.
type session struct {
	t       *testing.T
	conn    net.Conn
	dialect wire.Dialect
	secret  wire.BindSecret
	header  wire.RequestHeader
	userID  uint32
}

func inBothDialects(t *testing.T, test func(*testing.T, wire.Dialect)) {
	t.Run("0.11", func(t *testing.T) { test(t, wire.V011) })
	t.Run("0.12", func(t *testing.T) { test(t, wire.V012) })
}

var testSDK = wire.SDK{Name: "test", Version: "1"}

// tryLogin takes secret for a token if name is empty.
func tryLogin(t *testing.T, address string, dialect wire.Dialect, name, secret string) (*session, error) {
	t.Helper()
	s := &session{t: t, dialect: dialect}
	s.dial(address)
	return s, s.login(name, secret)
}

func (s *session) login(name, secret string) error {
	rand.Read(s.header.Client[:])
	rand.Read(s.secret[:])
	login := &wire.Login{SDK: testSDK, BindSecret: s.secret, Username: name, Secret: secret}
	if len(secret) > 255 {
		login.Secret, login.Context = "", secret
	}
	var loggedIn wire.LoggedIn
	err := s.call(wire.CommandLogin, login, &loggedIn)
	s.header.Session, s.userID = loggedIn.Session, loggedIn.UserID
	return err
}

func (s *session) dial(address string) {
	s.t.Helper()
	conn, err := net.Dial("tcp", address)
	must(s.t, err)
	must(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	s.t.Cleanup(func() { conn.Close() })
	s.conn = conn
}

// rebind moves a 0.12 session to a new connection.
func (s *session) rebind(address string) error {
	s.conn.Close()
	s.dial(address)
	return s.call(wire.CommandBind, &wire.Bind{SDK: testSDK, Client: s.header.Client, Session: s.header.Session, BindSecret: s.secret}, nil)
}

func (s *session) frame(command wire.Command, body wire.Body) []byte {
	s.t.Helper()
	frame := make([]byte, wire.HeaderSize)
	if body != nil {
		var err error
		frame, err = wire.Append(frame, s.dialect, body)
		must(s.t, err)
	}
	s.header.SetCommand(command)
	s.header.Size = uint32(len(frame))
	s.header.Put(frame)
	s.header.Request++
	return frame
}

func (s *session) call(command wire.Command, body, reply wire.Body) error {
	return s.exchange(s.frame(command, body), reply)
}

func (s *session) exchange(frame []byte, reply wire.Body) error {
	if _, err := s.conn.Write(frame); err != nil {
		return err
	}
	return s.receive(reply)
}

func readFrame(conn net.Conn) ([]byte, error) {
	frame := make([]byte, wire.HeaderSize)
	if _, err := io.ReadFull(conn, frame); err != nil {
		return nil, err
	}
	_, size := wire.PeekFrame(frame)
	frame = append(frame, make([]byte, size-wire.HeaderSize)...)
	_, err := io.ReadFull(conn, frame[wire.HeaderSize:])
	return frame, err
}

func (s *session) receive(reply wire.Body) error {
	frame, err := readFrame(s.conn)
	if err != nil {
		return err
	}
	if kind, _ := wire.PeekFrame(frame); kind == wire.FrameEviction {
		return wire.ParseEviction(frame).Reason.Status()
	}
	header, body := wire.ParseReplyHeader(frame), frame[wire.HeaderSize:]
	if header.Status != wire.StatusOK {
		return header.Status
	}
	switch result, payload, err := wire.CutResult(body, header.Operation); {
	case err != nil:
		return err
	case result != wire.StatusOK:
		return result
	case reply != nil:
		return wire.Decode(payload, s.dialect, reply)
	}
	return nil
}

func wantOpen(t *testing.T, sessions ...*session) {
	t.Helper()
	for _, s := range sessions {
		wantError(t, s.call(wire.CommandListTokens, nil, nil), nil)
	}
}

// wantEnded tries a read and a write that need nothing but a session.
func wantEnded(t *testing.T, sessions ...*session) {
	t.Helper()
	for _, s := range sessions {
		wantError(t, s.call(wire.CommandListTokens, nil, nil), wire.StatusUnauthenticated)
		wantError(t, s.call(wire.CommandCreateToken, &wire.CreateToken{Name: "too late"}, nil), wire.StatusUnauthenticated)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
