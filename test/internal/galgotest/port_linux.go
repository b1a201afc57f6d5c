package galgotest

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"
)

// reserveAddr returns a loopback address that stays the test's until it ends.
// A socket that is bound but does not listen lets a broker listen there, and
// keeps the system from giving the port to anyone else during a restart.
func reserveAddr(t testing.TB) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("reserving a port: %v", err)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	check(err)
	t.Cleanup(func() { _ = unix.Close(socket) })
	check(unix.SetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	check(unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := unix.Getsockname(socket)
	check(err)
	return fmt.Sprint("127.0.0.1:", bound.(*unix.SockaddrInet4).Port)
}
