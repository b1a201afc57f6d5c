package plugins

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

const acceptPause = 50 * time.Millisecond

// stream is one stream of frames that a process has brought.
type stream struct {
	conn  net.Conn
	drain context.CancelFunc
	// claimed and served pair a socket that was handed over with its ServeSocket call.
	claimed chan struct{}
	served  chan error
}

func (s *services) acceptStreams() {
	for s.life.Err() == nil {
		if socket, err := s.streams.AcceptUnix(); err == nil {
			s.running.Go(func() { s.admit(socket) })
			continue
		}
		select { // a lack of descriptors passes
		case <-time.After(acceptPause):
		case <-s.life.Done():
		}
	}
}

// admit reads an opening, and serves its stream to the end.
func (s *services) admit(socket *net.UnixConn) {
	defer socket.Close()
	defer context.AfterFunc(s.life, func() { socket.Close() })()
	_ = socket.SetReadDeadline(time.Now().Add(limits.Call))
	var opening pluginv1.Opening
	handed, err := bridge.Receive(socket, &opening)
	_ = socket.SetReadDeadline(time.Time{})

	ctx, drain := context.WithCancel(s.life)
	defer drain()
	open := &stream{conn: socket, drain: drain}
	if handed != nil {
		defer handed.Close()
		open.conn, open.claimed, open.served = handed, make(chan struct{}), make(chan error, 1)
	}
	var serve server
	var id uint64
	if err == nil {
		serve, err = s.serverFor(&opening)
	}
	if err == nil {
		id, err = s.open.add(open)
	}
	if err != nil {
		_ = bridge.Send(socket, &pluginv1.Opened{Refusal: bridge.Text(err.Error())}, nil)
		return
	}
	defer s.open.remove(id)
	if bridge.Send(socket, &pluginv1.Opened{Stream: id}, nil) != nil {
		return
	}
	if handed == nil {
		if err := serve(ctx, socket); err != nil && ctx.Err() == nil {
			s.host.Logger().Debug("a relayed stream ended", "error", err)
		}
		return
	}
	socket.Close()
	select {
	case open.claimed <- struct{}{}:
		open.served <- serve(ctx, handed)
	case <-time.After(limits.Call):
	case <-s.life.Done():
	}
}

type server func(context.Context, net.Conn) error

func (s *services) serverFor(opening *pluginv1.Opening) (server, error) {
	switch source := opening.Source.(type) {
	case *pluginv1.Opening_Client:
		peer, err := bridge.DecodePeer(source.Client)
		return func(ctx context.Context, conn net.Conn) error { return s.host.ServeStream(ctx, conn, peer) }, err
	case *pluginv1.Opening_Connection:
		if connection, found := s.connections.get(source.Connection); found {
			return connection.(socketServer).ServeSocket, nil
		}
		return nil, errNoConnection
	case *pluginv1.Opening_Session:
		if session, found := s.sessions.get(source.Session); found {
			return session.(streamServer).ServeStream, nil
		}
		return nil, errNoSession
	}
	return nil, errors.New("the opening names no source")
}

// socketServer is the broker's own connection, which counts a socket against the limit on open files.
type socketServer interface {
	module.Connection
	ServeSocket(ctx context.Context, socket net.Conn) error
}

// streamServer is the broker's own session, which can serve a socket with no pipe between.
type streamServer interface {
	module.Session
	ServeStream(ctx context.Context, conn net.Conn) error
}

func (s *services) ServeSocket(ctx context.Context, r *pluginv1.ServeSocketRequest) (*pluginv1.ServeSocketResponse, error) {
	errUnknown := errors.New("no socket waits under this id")
	open, found := s.open.get(r.Stream)
	if !found || open.claimed == nil {
		return nil, errUnknown
	}
	select {
	case <-open.claimed:
	case <-time.After(limits.Call):
		return nil, errUnknown
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer context.AfterFunc(ctx, func() { open.conn.Close() })()
	return &pluginv1.ServeSocketResponse{}, <-open.served
}

func (s *services) DrainStream(_ context.Context, r *pluginv1.DrainStreamRequest) (*pluginv1.DrainStreamResponse, error) {
	if open, found := s.open.get(r.Stream); found {
		open.drain()
	}
	return &pluginv1.DrainStreamResponse{}, nil
}
