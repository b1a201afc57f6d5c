package quic

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"time"

	quicgo "github.com/quic-go/quic-go"

	"github.com/galgo-mq/galgo/sdk/client"
)

const keepAlivePeriod = 5 * time.Second

// Client returns what [client.Transports] needs for quic://host:port addresses.
// All requests share one stream, which keeps pipelined sends in order.
func Client() client.Transport { return client.Transport{TLSScheme: "quic", Dial: dial} }

func dial(ctx context.Context, address *url.URL, settings *tls.Config) (net.Conn, error) {
	if address.RequestURI() != "/" {
		return nil, errors.New("a QUIC address has nothing after its port")
	}
	quietLibrary()
	conn, err := quicgo.DialAddr(ctx, address.Host, settings, &quicgo.Config{
		MaxIdleTimeout: idleTimeout, KeepAlivePeriod: keepAlivePeriod, MaxIncomingStreams: -1, MaxIncomingUniStreams: -1,
	})
	if err != nil {
		return nil, err
	}
	opened, err := conn.OpenStreamSync(ctx)
	if err != nil {
		hangUp(conn, "")
		return nil, err
	}
	return clientStream{&stream{Stream: opened, conn: conn}}, nil
}

// clientStream is the only stream of its connection.
type clientStream struct{ *stream }

func (s clientStream) Close() error { return s.conn.CloseWithError(0, "") }
