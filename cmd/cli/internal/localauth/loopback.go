package localauth

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"

	"github.com/galgo-mq/galgo/sdk/client"
)

// ErrNotLoopback keeps a password that nobody typed from leaving the machine.
var ErrNotLoopback = errors.New("a generated password is sent only to a loopback address")

// SplitAddr takes [SCHEME://]HOST:PORT[/PATH] apart. The scheme defaults to tcp.
func SplitAddr(addr string) (scheme, hostPort, path string) {
	scheme, rest, found := strings.Cut(addr, "://")
	if !found {
		scheme, rest = "tcp", addr
	}
	hostPort, _, _ = strings.Cut(rest, "/")
	return strings.ToLower(scheme), hostPort, rest[len(hostPort):]
}

// loopbackListeners returns the loopback addresses that hostPort may mean.
func loopbackListeners(hostPort string) []netip.AddrPort {
	host, portText, _ := net.SplitHostPort(hostPort)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil
	}
	ipv4 := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(port))
	if strings.EqualFold(host, "localhost") {
		return []netip.AddrPort{ipv4, netip.AddrPortFrom(netip.IPv6Loopback(), uint16(port))}
	}
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsLoopback() {
		return []netip.AddrPort{netip.AddrPortFrom(ip, uint16(port))}
	}
	return nil
}

// Dial connects only to loopback, whatever a name resolves to and wherever a
// broker redirects.
func Dial(ctx context.Context, addr string) (net.Conn, error) {
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error { return requireLoopback(resolved) }}
	return dialer.DialContext(ctx, "tcp", addr)
}

func requireLoopback(resolved string) error {
	if addr, err := netip.ParseAddrPort(resolved); err != nil || !addr.Addr().IsLoopback() {
		return ErrNotLoopback
	}
	return nil
}

// Confine does for other transports what [Dial] does for TCP.
func Confine(transports []client.Transport) (confined []client.Transport) {
	for _, transport := range transports {
		dial := transport.Dial
		transport.Dial = func(ctx context.Context, address *url.URL, settings *tls.Config) (net.Conn, error) {
			if loopbackListeners(address.Host) == nil {
				return nil, ErrNotLoopback
			}
			conn, err := dial(ctx, address, settings)
			if err == nil && requireLoopback(conn.RemoteAddr().String()) != nil {
				conn.Close()
				return nil, ErrNotLoopback
			}
			return conn, err
		}
		confined = append(confined, transport)
	}
	return confined
}
