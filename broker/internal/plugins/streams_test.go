package plugins_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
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

// crowder is a transport with a session, and a client that opens streams until one
// is refused. Its health tells how many were answered.
func crowder() module.Factory {
	return module.NewTransport("crowder", "Opens streams.", func() *proberConfig { return &proberConfig{} },
		func(host module.Host, _ *proberConfig) (module.Module, error) { return &crowd{Host: host}, nil })
}

type crowd struct {
	module.Host
	kept net.Conn // from the garbage collector
}

func (c *crowd) Start(ctx context.Context) error {
	session, err := c.OpenSession(ctx, module.Credential{})
	if err != nil {
		return err
	}
	if c.kept, err = session.Dial(ctx, ""); err != nil || !answers(c.kept) {
		return errors.Join(err, errors.New("the session is not served"))
	}
	connection, err := c.Connect(module.Peer{})
	if err != nil {
		return err
	}
	answered := 0
	for ; answered < 100; answered++ {
		near, far := net.Pipe()
		go func() { _ = connection.ServeStream(context.Background(), far) }()
		if !answers(near) {
			break
		}
	}
	c.ReportHealth(fmt.Errorf("%d streams", answered))
	return nil
}

func (*crowd) Stop(context.Context) error { return nil }

func answers(conn net.Conn) bool {
	_, _ = conn.Write(ping()) // the read fails too
	_, err := io.ReadFull(conn, make([]byte, wire.HeaderSize))
	return err == nil
}

func TestAPluginsStreamsLeaveStorageItsDescriptors(t *testing.T) {
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: limit.Max})) // 64 for connections, the session's among them
	defer func() { must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	n := start(t, config.Module{Kind: module.KindTransport, Name: "crowder", User: brokertest.Username, Plugin: &config.Plugin{}}, brokertest.WithModules(crowder()))
	first := n.module("transport.crowder")
	must(t, syscall.Kill(first.Process.PID, syscall.SIGKILL))
	n.awaitLog("up again")
	if second := n.module("transport.crowder"); first.Problem != "63 streams" || second.Problem != first.Problem {
		t.Errorf("the first process had %s, and the second %s", first.Problem, second.Problem)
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
