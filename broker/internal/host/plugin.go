package host

import (
	"context"
	"net"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// What follows is all that the supervisor of a plugin has beyond [module.Host].

// supervised is a module that runs as a process.
type supervised interface{ Process() *wire.ProcessStatus }

// ForgetListeners drops the addresses of a process that has ended.
func (f facade) ForgetListeners() {
	f.instance.mu.Lock()
	defer f.instance.mu.Unlock()
	f.instance.listeners = nil
}

// ServeStream is Dial for a caller that has the stream already.
func (s *session) ServeStream(ctx context.Context, conn net.Conn) error {
	s.mu.Lock()
	if s.life.Err() != nil {
		s.mu.Unlock()
		conn.Close()
		return errSessionClosed
	}
	s.streams.Add(1)
	s.mu.Unlock()
	defer s.streams.Done()
	defer context.AfterFunc(s.life, func() { conn.Close() })()
	return s.instance.serve(ctx, conn, module.Peer{}, &s.credential)
}

// ServeSocket is ServeStream for a stream that takes one of the broker's
// descriptors. Uncounted, a few clients' streams could take those of storage.
func (c *connection) ServeSocket(ctx context.Context, socket net.Conn) error {
	defer c.sockets.Add(-1)
	if c.sockets.Add(1) > 1 { // the connection itself has been counted
		release, err := c.dispatcher.CountStream()
		if err != nil {
			socket.Close()
			return err
		}
		defer release()
	}
	return c.ServeStream(ctx, socket)
}
