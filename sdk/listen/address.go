package listen

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"

	"github.com/galgo-mq/galgo/sdk/module"
)

// ValidateAddress checks the form of a `listen` setting, without resolving it.
func ValidateAddress(address string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil || strings.ContainsAny(host, " \t/") {
		return &module.SettingError{Key: "listen", Err: fmt.Errorf(
			`must be HOST:PORT, such as "127.0.0.1:8090" or "[::1]:8090", not %q`, address)}
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return &module.SettingError{Key: "listen", Err: fmt.Errorf("the port must be a number from 0 to 65535, not %q", port)}
	}
	return nil
}

// UDP opens a socket at the address that host makes of a `listen` setting. The
// caller tells the host once it serves there.
func UDP(ctx context.Context, host module.Host, address string) (net.PacketConn, error) {
	address = host.ListenAddress(address)
	socket, err := new(net.ListenConfig).ListenPacket(ctx, exactNetwork("udp", address), address)
	if err != nil {
		return nil, explainListenError(address, err)
	}
	return socket, nil
}

// exactNetwork keeps Go from taking 0.0.0.0 to mean every IPv6 address too.
func exactNetwork(network, address string) string {
	if parsed, err := netip.ParseAddrPort(address); err == nil && parsed.Addr().Is4() {
		return network + "4"
	}
	return network
}

// explainListenError words err as one line that says what to do.
func explainListenError(address string, err error) error {
	var (
		errno  syscall.Errno
		lookup *net.DNSError
		advice = "check the `listen` setting"
	)
	switch {
	case errors.As(err, &lookup):
		err, advice = lookup, "set `listen` to a name or an address of this machine"
	case errors.As(err, &errno):
		err = errno
		switch errno {
		case syscall.EADDRINUSE:
			advice = "stop the program that has the port, or set `listen` to another port"
		case syscall.EACCES:
			advice = "set `listen` to a port from 1024 up, or give the broker CAP_NET_BIND_SERVICE"
		case syscall.EADDRNOTAVAIL:
			advice = "set `listen` to an address of this machine, or to 0.0.0.0 for all of them"
		}
	}
	return fmt.Errorf("cannot listen at %s: %w; %s", address, err, advice)
}

func isLoopback(addr net.Addr) bool {
	tcpAddr, ok := addr.(*net.TCPAddr)
	return ok && tcpAddr.IP.IsLoopback()
}
