package plugins_test

import (
	"crypto/tls"
	"io"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func ping() []byte {
	return peer.Assemble(wire.RequestHeader{Operation: wire.OperationRead, Code: uint32(wire.CommandPing)}, nil)
}

func TestARelayedClientMayEndItsSideFirst(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server := authority.Issue(t, "server")
	settings := &tcp.Config{Listen: anyPort, TLS: &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile}}
	b := brokertest.Start(t, brokertest.Run(brokertest.InChild(t, tcp.Factory()), settings))
	conn, err := tls.Dial("tcp", b.AddrOf("transport.tcp"), &tls.Config{RootCAs: authority.Pool})
	must(t, err)
	defer conn.Close()
	must(t, conn.SetReadDeadline(time.Now().Add(patience)))
	_, err = conn.Write(append(ping(), ping()...))
	must(t, err)
	must(t, conn.CloseWrite())
	if replies, err := io.ReadAll(conn); err != nil || len(replies) != 2*wire.HeaderSize {
		t.Errorf("got %d bytes of two replies: %v", len(replies), err)
	}
}

func TestAPlainSocketIsServedWithoutThePlugin(t *testing.T) {
	n := start(t, tcpInChild, brokertest.WithModules(tcp.Factory()))
	conn := n.connect()
	defer conn.Close()
	pid := n.module("transport.tcp").Process.PID
	must(t, syscall.Kill(pid, syscall.SIGSTOP))
	defer func() { must(t, syscall.Kill(pid, syscall.SIGCONT)) }()
	for range 100 {
		exchangePing(t, conn)
	}
}

var tcpInChild = config.Module{Kind: module.KindTransport, Name: "tcp", Settings: &tcp.Config{Listen: anyPort}, Plugin: &config.Plugin{}}

// connect returns a client of tcpInChild that has been answered.
func (n *node) connect() net.Conn {
	conn, err := net.Dial("tcp", n.AddrOf("transport.tcp"))
	must(n.t, err)
	must(n.t, conn.SetDeadline(time.Now().Add(patience)))
	exchangePing(n.t, conn)
	return conn
}

func exchangePing(t *testing.T, conn net.Conn) {
	_, err := conn.Write(ping())
	must(t, err)
	_, err = io.ReadFull(conn, make([]byte, wire.HeaderSize))
	must(t, err)
}
