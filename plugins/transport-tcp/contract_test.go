package tcp_test

import (
	"context"
	"crypto/tls"
	"net"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/moduletest"
)

func TestContract(t *testing.T) {
	settings := &tcp.Config{Listen: "127.0.0.1:0"}
	moduletest.Check(t, brokertest.Launch, tcp.Factory(), settings)
	moduletest.CheckTransport(t, brokertest.Launch, tcp.Factory(), settings, func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	})
}

func TestContractWithTLS(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server := authority.Issue(t, "server")
	settings := &tcp.Config{Listen: "127.0.0.1:0", TLS: &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile}}
	moduletest.Check(t, brokertest.Launch, tcp.Factory(), settings)
	moduletest.CheckTransport(t, brokertest.Launch, tcp.Factory(), settings, func(ctx context.Context, address string) (net.Conn, error) {
		return (&tls.Dialer{Config: &tls.Config{RootCAs: authority.Pool}}).DialContext(ctx, "tcp", address)
	})
}
