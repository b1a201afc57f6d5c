// Package listen has what transport modules share: the `listen` setting, the
// `tls` block, and listeners that heed both. Its types are safe for concurrent
// use, and each owns the goroutines that it starts until its Close or Drain.
package listen

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	// HandshakeTimeout is how long a client has for its handshake.
	HandshakeTimeout = 10 * time.Second
	// maxHandshakes bounds those under way. Further clients wait in the kernel's queue.
	maxHandshakes = 1024

	// The pause after a failed accept doubles from the first to the second.
	minAcceptPause = 5 * time.Millisecond
	maxAcceptPause = time.Second
)

// Endpoint says where and how to listen on TCP.
type Endpoint struct {
	// Address is the `listen` setting.
	Address string
	// TLS is the `tls` block, or nil for plain text.
	TLS *TLS
	// Scheme and TLSScheme name the protocol without and with TLS, such as
	// "http" and "https".
	Scheme, TLSScheme string
	// Protocols are offered by ALPN, such as "h2". A client need not ask for any.
	Protocols []string
}

// TCP listens at an endpoint and tells the host so. It warns of plain text
// beyond loopback.
//
// Accept returns a *net.TCPConn, or a *tls.Conn whose handshake is done. It
// fails only after Close: the listener outlasts other errors, and reports
// them as the instance's health, as it does broken TLS files. A client for whose
// handshake [module.Host.CountSocket] has no room is closed.
func TCP(ctx context.Context, host module.Host, endpoint Endpoint) (net.Listener, error) {
	address := host.ListenAddress(endpoint.Address)
	socket, err := new(net.ListenConfig).Listen(ctx, exactNetwork("tcp", address), address)
	if err != nil {
		return nil, explainListenError(address, err)
	}
	return serve(host, socket, endpoint)
}

type listener struct {
	net.Listener
	host   module.Host
	health *health
	// keys is nil for plain text.
	keys       *Keys
	handshakes chan struct{}
	ready      chan arrival

	open    context.Context
	close   context.CancelFunc
	running sync.WaitGroup
}

// arrival is a client that waits for Accept. Whoever accepts it counts it again.
type arrival struct {
	conn    net.Conn
	uncount func()
}

func serve(host module.Host, socket net.Listener, endpoint Endpoint) (net.Listener, error) {
	l := &listener{
		Listener: socket, host: host, health: &health{host: host},
		handshakes: make(chan struct{}, maxHandshakes), ready: make(chan arrival),
	}
	scheme := endpoint.Scheme
	if endpoint.TLS != nil {
		var err error
		if l.keys, err = watchKeys(l.health, *endpoint.TLS, endpoint.Protocols); err != nil {
			socket.Close()
			return nil, err
		}
		scheme = endpoint.TLSScheme
	} else if !isLoopback(socket.Addr()) {
		host.Logger().Warn("listening beyond loopback without encryption: passwords and messages can be read on the network; add a `tls` block",
			"address", socket.Addr().String())
	}
	l.open, l.close = context.WithCancel(context.Background())
	l.running.Go(l.accept)
	host.Listening(scheme, socket.Addr())
	return l, nil
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case next := <-l.ready:
		next.uncount()
		return next.conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

// Close also breaks off the handshakes under way.
func (l *listener) Close() error {
	l.close()
	err := l.Listener.Close()
	l.running.Wait()
	if l.keys != nil {
		l.keys.Close()
	}
	return err
}

// accept outlasts every error but Close: the usual one, a lack of descriptors,
// passes when clients leave.
func (l *listener) accept() {
	var pause time.Duration
	for {
		conn, err := l.Listener.Accept()
		if err == nil {
			if pause > 0 {
				pause = 0
				l.host.Logger().Info("accepting connections again")
				l.health.set(&l.health.accepting, nil)
			}
			l.admit(conn)
			continue
		}
		if l.open.Err() != nil {
			return
		}
		if pause == 0 {
			l.host.Logger().Error("cannot accept connections; will keep trying", "error", err)
			l.health.set(&l.health.accepting, fmt.Errorf("cannot accept connections: %w", err))
		}
		pause = min(max(2*pause, minAcceptPause), maxAcceptPause)
		select {
		case <-time.After(pause):
		case <-l.open.Done():
			return
		}
	}
}

func (l *listener) admit(conn net.Conn) {
	if l.keys == nil {
		l.offer(arrival{conn, func() {}})
		return
	}
	release, err := l.host.CountSocket()
	if err != nil {
		conn.Close()
		return
	}
	l.handshakes <- struct{}{}
	l.running.Go(func() {
		defer func() { <-l.handshakes }()
		defer release()
		ctx, cancel := context.WithTimeout(l.open, HandshakeTimeout)
		defer cancel()
		secured := tls.Server(conn, l.keys.current.Load())
		if err := secured.HandshakeContext(ctx); err != nil {
			l.host.Logger().Debug("TLS handshake failed", "client", conn.RemoteAddr(), "error", err)
			conn.Close()
			return
		}
		l.offer(arrival{secured, release})
	})
}

func (l *listener) offer(next arrival) {
	select {
	case l.ready <- next:
	case <-l.open.Done():
		next.conn.Close()
	}
}
