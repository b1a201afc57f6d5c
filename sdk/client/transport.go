package client

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Transport reaches brokers over one protocol. TCP and TLS are built in. Others
// come from their modules' packages, so that a program links only those it uses.
type Transport struct {
	// Scheme and TLSScheme start its addresses without and with TLS, such as "ws"
	// and "wss". Either may be empty.
	Scheme, TLSScheme string
	// Dial returns a stream that carries frames back to back. address has a
	// port, and settings is nil unless it has TLSScheme. ctx bounds the dial alone.
	Dial func(ctx context.Context, address *url.URL, settings *tls.Config) (net.Conn, error)
}

// Transports makes further schemes available to [Seeds].
func Transports(transports ...Transport) Option {
	return func(c *config) { c.transports = append(c.transports, transports...) }
}

// seed is a broker's address, and the way there.
type seed struct {
	address string
	// url is nil for plain TCP.
	url       *url.URL
	encrypted bool
	dial      func(ctx context.Context) (net.Conn, error)
}

// hasAddresses is false for a Dialer without seeds, which has one way to go.
func (c *config) hasAddresses() bool { return c.seeds[0].address != "" }

func (c *config) parseSeed(text string) (seed, error) {
	address := strings.TrimSpace(text)
	scheme, rest, hasScheme := strings.Cut(address, "://")
	if scheme = strings.ToLower(scheme); !hasScheme {
		scheme, rest = "tcp", address
	}
	if scheme == "tcp" && (c.dial != nil || isHostPort(rest)) {
		return seed{address: rest, dial: func(ctx context.Context) (net.Conn, error) { return c.dialTCP(ctx, rest) }}, nil
	}
	parsed, err := url.Parse(scheme + "://" + rest)
	if err == nil && parsed.User != nil {
		return seed{}, fmt.Errorf("bad broker address %q: give credentials apart from it", scheme+"://...@"+parsed.Host)
	}
	if err != nil || scheme == "tcp" || !isHostPort(parsed.Host) || scheme == "tls" && rest != parsed.Host {
		return seed{}, fmt.Errorf("bad broker address %q: write host:port or scheme://host:port, such as 127.0.0.1:8090", text)
	}
	known := []string{"tcp"}
	for _, transport := range append([]Transport{{TLSScheme: "tls", Dial: c.dialTLS}}, c.transports...) {
		if scheme == transport.Scheme || scheme == transport.TLSScheme {
			return c.seedOver(transport, parsed), nil
		}
		known = append(known, strings.Fields(transport.Scheme+" "+transport.TLSScheme)...)
	}
	return seed{}, fmt.Errorf("bad broker address %q: this program has no %s transport; write host:port, with one of the schemes %s",
		text, scheme, strings.Join(known, ", "))
}

func (c *config) seedOver(transport Transport, address *url.URL) seed {
	encrypted := address.Scheme == transport.TLSScheme
	return seed{address: address.String(), url: address, encrypted: encrypted, dial: func(ctx context.Context) (net.Conn, error) {
		if !encrypted {
			return transport.Dial(ctx, address, nil)
		}
		settings, err := c.tls.load(address.Hostname())
		if err != nil {
			return nil, err
		}
		return transport.Dial(ctx, address, settings)
	}}
}

func (c *config) dialTCP(ctx context.Context, address string) (net.Conn, error) {
	if c.dial != nil {
		return c.dial(ctx, address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (c *config) dialTLS(ctx context.Context, address *url.URL, settings *tls.Config) (net.Conn, error) {
	socket, err := c.dialTCP(ctx, address.Host)
	if err != nil {
		return nil, err
	}
	secured := tls.Client(socket, settings)
	if err := secured.HandshakeContext(ctx); err != nil {
		socket.Close()
		return nil, err
	}
	return tlsConn{secured}, nil
}

// tlsConn closes at once. TLS's last message could wait 5 s for a broker that
// has stopped reading, and frames show a cut without it.
type tlsConn struct{ *tls.Conn }

func (c tlsConn) Close() error { return c.NetConn().Close() }

func isHostPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil || strings.ContainsAny(host, "/@") {
		return false
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number != 0
}
