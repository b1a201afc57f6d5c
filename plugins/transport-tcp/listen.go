package tcp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
)

func listen(ctx context.Context, address string) (net.Listener, error) {
	// On network "tcp", Go would take 0.0.0.0 to mean every IPv6 address too.
	network := "tcp"
	if parsed, err := netip.ParseAddrPort(address); err == nil && parsed.Addr().Is4() {
		network = "tcp4"
	}
	listener, err := new(net.ListenConfig).Listen(ctx, network, address)
	if err != nil {
		return nil, explainListenError(address, err)
	}
	return listener, nil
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
