package quic

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	quicgo "github.com/quic-go/quic-go"

	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	// maxStreams has room for the 256 requests that a client may have in flight,
	// and for their cancels.
	maxStreams = 384
	// idleTimeout ends a connection whose peer is silent, even to keep-alives.
	idleTimeout = 30 * time.Second
	// Above busyHandshakes a client must first prove its address, so that forged
	// ones cannot use up maxHandshakes.
	busyHandshakes = 128
	maxHandshakes  = 1024
)

// quietLibrary keeps quic-go from printing to standard error, past the broker's
// log, that the system caps UDP buffers. Most do, and it has no other switch.
var quietLibrary = sync.OnceFunc(func() {
	const variable = "QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING"
	if _, set := os.LookupEnv(variable); !set {
		_ = os.Setenv(variable, "true")
	}
})

type transport struct {
	host       module.Host
	settings   *Config
	clients    *listen.Clients
	handshakes atomic.Int64
	accepting  sync.WaitGroup

	// Start sets these in order, as far as it gets.
	keys     *listen.Keys
	endpoint *quicgo.Transport
	listener *quicgo.Listener
}

func newTransport(host module.Host, settings *Config) (module.Module, error) {
	clients, err := listen.NewClients(host)
	if err != nil {
		return nil, err
	}
	return &transport{host: host, settings: settings, clients: clients}, nil
}

func (t *transport) Start(ctx context.Context) error {
	dir, err := t.host.Dir()
	if err != nil {
		return err
	}
	block, err := t.settings.tlsOr(func() (listen.TLS, error) { return listen.GeneratedTLS(dir) })
	if err != nil {
		return err
	}
	if t.keys, err = listen.WatchKeys(t.host, block); err != nil {
		return err
	}
	resetKey, err := keepResetKey(dir)
	if err != nil {
		return err
	}
	socket, err := listen.UDP(ctx, t.host, t.settings.Listen)
	if err != nil {
		return err
	}
	quietLibrary()
	t.endpoint = &quicgo.Transport{
		Conn: socket, StatelessResetKey: resetKey, ConnContext: t.beginHandshake,
		VerifySourceAddress: func(net.Addr) bool { return t.handshakes.Load() >= busyHandshakes },
	}
	// NextProtos stays empty, because Iggy's clients offer no ALPN.
	current := func(*tls.ClientHelloInfo) (*tls.Config, error) { return t.keys.Config(), nil }
	t.listener, err = t.endpoint.Listen(&tls.Config{GetConfigForClient: current}, &quicgo.Config{
		HandshakeIdleTimeout:  listen.HandshakeTimeout / 2, // the whole handshake gets twice this
		MaxIdleTimeout:        idleTimeout,
		MaxIncomingStreams:    maxStreams,
		MaxIncomingUniStreams: -1,
		// Otherwise a client could reset streams faster than their requests end.
		RequireStreamCreditRelease: true,
	})
	if err != nil {
		return err
	}
	t.host.Listening("quic", socket.LocalAddr())
	t.accepting.Go(t.accept)
	return nil
}

func (t *transport) Stop(ctx context.Context) error {
	if t.listener != nil {
		t.listener.Close()
	}
	t.accepting.Wait()
	t.clients.Drain(ctx)
	if t.endpoint != nil {
		t.endpoint.Close()
		t.endpoint.Conn.Close()
	}
	if t.keys != nil {
		t.keys.Close()
	}
	return nil
}

// handshakeKey leads from a connection's context to the function that stops
// counting it as a handshake.
type handshakeKey struct{}

func (t *transport) beginHandshake(ctx context.Context, _ *quicgo.ClientInfo) (context.Context, error) {
	if t.handshakes.Add(1) > maxHandshakes {
		t.handshakes.Add(-1)
		return nil, errors.New("too many handshakes are under way")
	}
	end := sync.OnceFunc(func() { t.handshakes.Add(-1) })
	context.AfterFunc(ctx, end)
	return context.WithValue(ctx, handshakeKey{}, end), nil
}

func (t *transport) accept() {
	for {
		conn, err := t.listener.Accept(context.Background())
		if err != nil {
			if !errors.Is(err, quicgo.ErrServerClosed) {
				t.host.Logger().Error("cannot accept connections any more", "error", err)
				t.host.ReportHealth(fmt.Errorf("cannot accept connections: %w", err))
			}
			return
		}
		conn.Context().Value(handshakeKey{}).(func())()
		t.clients.Go(func(ctx context.Context) { serveConnection(ctx, t.host, conn) }, func() { hangUp(conn, reasonStopping) })
	}
}
