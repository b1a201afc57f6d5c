package plugin

import (
	"net"

	"golang.org/x/sys/unix"
)

// quickAcknowledger returns a function to call each time, as the flag does not stay set.
func quickAcknowledger(conn net.Conn) func() {
	switch conn := conn.(type) {
	case interface{ NetConn() net.Conn }:
		return quickAcknowledger(conn.NetConn())
	case *net.TCPConn:
		if raw, err := conn.SyscallConn(); err == nil {
			set := func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) }
			return func() { _ = raw.Control(set) }
		}
	}
	return func() {}
}
