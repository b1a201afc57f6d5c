package ws

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

// piped is the transport on pipes, which a fake clock allows.
type piped struct {
	*transport
	conns chan net.Conn
}

func (p *piped) Start(context.Context) error {
	p.serving.Go(func() { _ = p.server.Serve(p) })
	return nil
}

func (p *piped) Addr() net.Addr { return nil }
func (p *piped) Close() error   { close(p.conns); return nil }

func (p *piped) Accept() (net.Conn, error) {
	if conn, open := <-p.conns; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func TestClientsWithSlowHeadersAreBoundedInNumberAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conns := make(chan net.Conn)
		factory := module.NewTransport("ws", "", func() *Config { return &Config{Listen: ":0"} }, func(host module.Host, settings *Config) (module.Module, error) {
			constructed, err := newTransport(host, settings)
			return &piped{constructed.(*transport), conns}, err
		})
		brokertest.Start(t, brokertest.InMemory(), brokertest.Run(factory, nil))
		begin := func() net.Conn {
			near, far := net.Pipe()
			conns <- far
			_, _ = io.WriteString(near, "GET / HTTP/1.1\r\nHost: localhost\r\n")
			return near
		}
		lasts := func(conn net.Conn) time.Duration {
			began := time.Now()
			_, _ = io.Copy(io.Discard, conn)
			return time.Since(began)
		}

		first := begin()
		for range maxUpgrades - 1 {
			begin()
		}
		if d := lasts(begin()); d != 0 {
			t.Errorf("a client beyond the bound lasted %v", d)
		}
		if d := lasts(first); d != listen.HandshakeTimeout {
			t.Errorf("the first lasted %v", d)
		}
		synctest.Wait()
		if d := lasts(begin()); d != listen.HandshakeTimeout {
			t.Errorf("once there was room again, a client lasted %v", d)
		}
	})
}
