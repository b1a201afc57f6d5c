package host

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/broker/internal/dispatch"
	"github.com/galgo-mq/galgo/broker/internal/frames"
	"github.com/galgo-mq/galgo/sdk/module"
)

var errStopped = errors.New("the module has been stopped")

// connection is a link that ends with its module at the latest.
type connection struct {
	*frames.Link
	close  func()
	disarm func() bool
	// sockets counts the streams in ServeSocket.
	sockets    atomic.Int64
	dispatcher *dispatch.Dispatcher
}

func (i *Instance) connect(peer module.Peer, credential *module.Credential) (*connection, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.stopping.Err() != nil {
		return nil, errStopped
	}
	link, err := i.services.Frames.Connect(dispatch.Origin{Transport: i.Config.Name, Instance: i.Config.ID(), Peer: peer, Credential: credential})
	if err != nil {
		return nil, err
	}
	i.links.Add(1)
	c := &connection{Link: link, dispatcher: i.services.Dispatcher, close: sync.OnceFunc(func() {
		link.Close()
		i.links.Done()
	})}
	c.disarm = context.AfterFunc(i.stopping, c.close)
	return c, nil
}

func (c *connection) Close() error {
	c.disarm()
	c.close()
	return nil
}

func (i *Instance) serve(ctx context.Context, conn net.Conn, peer module.Peer, credential *module.Credential) error {
	if peer.Local == nil && peer.Remote == nil {
		peer.Local, peer.Remote = conn.LocalAddr(), conn.RemoteAddr()
	}
	c, err := i.connect(peer, credential)
	if err != nil {
		conn.Close()
		return err
	}
	defer c.Close()
	return c.ServeOnly(ctx, conn)
}

func (f facade) ServeStream(ctx context.Context, conn net.Conn, peer module.Peer) error {
	return f.instance.serve(ctx, conn, peer, nil)
}

func (f facade) Connect(peer module.Peer) (module.Connection, error) {
	c, err := f.instance.connect(peer, nil)
	if err != nil {
		return nil, err
	}
	return c, nil
}
