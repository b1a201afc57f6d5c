package dispatch_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/url"
	"testing"

	quicgo "github.com/quic-go/quic-go"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	quic "github.com/galgo-mq/galgo/plugins/transport-quic"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	ws "github.com/galgo-mq/galgo/plugins/transport-ws"
)

const anyPort = "127.0.0.1:0"

var unverified = &tls.Config{InsecureSkipVerify: true}

// transports are the ways into a broker that a table is run over.
var transports = []struct {
	name, instance string
	option         brokertest.Option
	// dial is nil for the broker's own.
	dial peer.Dialer
}{
	{"pipe", "", brokertest.InMemory(), nil},
	{"tcp", "transport.tcp", brokertest.Run(tcp.Factory(), &tcp.Config{Listen: anyPort}), func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}},
	{"ws", "transport.ws", brokertest.Run(ws.Factory(), &ws.Config{Listen: anyPort}), func(ctx context.Context, address string) (net.Conn, error) {
		return ws.Client().Dial(ctx, &url.URL{Scheme: "ws", Host: address}, nil)
	}},
	{"quic, one stream", "transport.quic", brokertest.Run(quic.Factory(), &quic.Config{Listen: anyPort}), func(ctx context.Context, address string) (net.Conn, error) {
		return quic.Client().Dial(ctx, &url.URL{Scheme: "quic", Host: address}, unverified)
	}},
	{"quic, a stream each", "transport.quic", brokertest.Run(quic.Factory(), &quic.Config{Listen: anyPort}), dialStreamEach},
}

// overEachTransport gives a test a new broker, and a dialer for the transport under test.
func overEachTransport(t *testing.T, test func(*testing.T, *brokertest.Broker, peer.Dialer)) {
	for _, transport := range transports {
		t.Run(transport.name, func(t *testing.T) {
			b := brokertest.Start(t, transport.option)
			test(t, b, func(ctx context.Context, _ string) (net.Conn, error) {
				if transport.dial == nil {
					return b.Dial(ctx, "")
				}
				return transport.dial(ctx, b.AddrOf(transport.instance))
			})
		})
	}
}

// streamEach sends each write on a stream of its own, as Iggy's clients send each
// request. The replies are read from its pipe.
type streamEach struct {
	net.Conn
	replies net.Conn
	quic    *quicgo.Conn
}

func dialStreamEach(ctx context.Context, address string) (net.Conn, error) {
	conn, err := quicgo.DialAddr(ctx, address, unverified, nil)
	near, far := net.Pipe()
	return streamEach{near, far, conn}, err
}

func (s streamEach) Write(frame []byte) (int, error) {
	stream, err := s.quic.OpenStreamSync(context.Background())
	if err != nil {
		return 0, err
	}
	defer stream.Close()
	go func() {
		if reply, err := io.ReadAll(stream); err != nil {
			s.replies.Close()
		} else {
			_, _ = s.replies.Write(reply)
		}
	}()
	return stream.Write(frame)
}

func (s streamEach) Close() error {
	s.Conn.Close()
	return s.quic.CloseWithError(0, "")
}
