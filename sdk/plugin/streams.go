package plugin

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

// open returns the socket of a stream that the broker has taken, and its id.
func (h *host) open(opening *pluginv1.Opening, attached *net.TCPConn) (*net.UnixConn, uint64, error) {
	h.openings <- struct{}{}
	defer func() { <-h.openings }()
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: h.streamSocket})
	if err != nil {
		return nil, 0, err
	}
	var opened pluginv1.Opened
	if err = bridge.Send(socket, opening, attached); err == nil {
		_, err = bridge.Receive(socket, &opened)
	}
	if err == nil && opened.Refusal != "" {
		err = errors.New(opened.Refusal)
	}
	if err != nil {
		socket.Close()
		return nil, 0, err
	}
	return socket, opened.Stream, nil
}

func (h *host) drain(stream uint64) {
	_, err := h.broker.DrainStream(h.life, &pluginv1.DrainStreamRequest{Stream: stream})
	h.note(err)
}

func (h *host) ServeStream(ctx context.Context, conn net.Conn, peer module.Peer) error {
	if peer.Local == nil && peer.Remote == nil {
		peer.Local, peer.Remote = conn.LocalAddr(), conn.RemoteAddr()
	}
	opening := &pluginv1.Opening{Source: &pluginv1.Opening_Client{Client: bridge.EncodePeer(peer)}}
	plain, is := conn.(*net.TCPConn)
	if !is {
		return h.relay(ctx, h.life, conn, opening)
	}
	socket, stream, err := h.open(opening, plain)
	conn.Close() // while it is open here, each packet wakes this process too
	if err != nil {
		return err
	}
	socket.Close()
	defer context.AfterFunc(ctx, func() { h.drain(stream) })()
	_, err = h.broker.ServeSocket(h.life, &pluginv1.ServeSocketRequest{Stream: stream})
	return err
}

func (h *host) Connect(peer module.Peer) (module.Connection, error) {
	c := &connection{host: h, done: make(chan struct{})}
	c.life, c.end = context.WithCancel(h.life)
	call, err := h.broker.Connect(c.life, &pluginv1.ConnectRequest{Peer: bridge.EncodePeer(peer)})
	admitted, err := first(call, err)
	if err != nil {
		c.end()
		return nil, err
	}
	c.id = admitted.Connection
	go func() {
		defer close(c.done)
		_, _ = call.Recv() // there is nothing more but the end
	}()
	return c, nil
}

// connection lasts as long as its call to the broker.
type connection struct {
	host *host
	id   uint64
	life context.Context
	end  context.CancelFunc
	done chan struct{}

	mu      sync.Mutex
	streams sync.WaitGroup
}

func (c *connection) ServeStream(ctx context.Context, stream net.Conn) error {
	c.mu.Lock()
	if c.life.Err() != nil {
		c.mu.Unlock()
		stream.Close()
		return net.ErrClosed
	}
	c.streams.Add(1)
	c.mu.Unlock()
	defer c.streams.Done()
	return c.host.relay(ctx, c.life, stream, &pluginv1.Opening{Source: &pluginv1.Opening_Connection{Connection: c.id}})
}

func (c *connection) Done() <-chan struct{} { return c.done }

func (c *connection) Close() error {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.streams.Wait()
	<-c.done
	return nil
}
