package tcp

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"

	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

// transport accepts connections and hands them to the host, which also bounds
// their number.
type transport struct {
	host      module.Host
	settings  *Config
	clients   *listen.Clients
	listener  net.Listener
	accepting sync.WaitGroup
}

func newTransport(host module.Host, settings *Config) (module.Module, error) {
	clients, err := listen.NewClients(host)
	if err != nil {
		return nil, err
	}
	return &transport{host: host, settings: settings, clients: clients}, nil
}

func (t *transport) Start(ctx context.Context) (err error) {
	t.listener, err = listen.TCP(ctx, t.host, listen.Endpoint{Address: t.settings.Listen, TLS: t.settings.TLS, Scheme: "tcp", TLSScheme: "tls"})
	if err == nil {
		t.accepting.Go(t.accept)
	}
	return err
}

func (t *transport) Stop(ctx context.Context) error {
	if t.listener != nil {
		t.listener.Close()
	}
	t.accepting.Wait()
	t.clients.Drain(ctx)
	return nil
}

func (t *transport) accept() {
	for {
		conn, err := t.listener.Accept()
		if err != nil {
			return
		}
		socket, peer := conn, module.Peer{}
		if secured, is := conn.(*tls.Conn); is {
			state := secured.ConnectionState()
			socket, peer.Certificates = secured.NetConn(), listen.ClientChain(&state)
		}
		t.clients.Go(func(ctx context.Context) {
			if err := t.host.ServeStream(ctx, conn, peer); err != nil && !errors.Is(err, context.Canceled) {
				t.host.Logger().Debug("connection ended", "client", conn.RemoteAddr(), "error", err)
			}
		}, func() { socket.Close() })
	}
}
