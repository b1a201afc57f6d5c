package ws_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/plugins/auth"
	ws "github.com/galgo-mq/galgo/plugins/transport-ws"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/moduletest"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const anyPort = "127.0.0.1:0"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkContract(t *testing.T, settings *ws.Config, scheme string, trust *tls.Config) {
	moduletest.Check(t, brokertest.Launch, ws.Factory(), settings)
	moduletest.CheckTransport(t, brokertest.Launch, ws.Factory(), settings, func(ctx context.Context, address string) (net.Conn, error) {
		return ws.Client().Dial(ctx, &url.URL{Scheme: scheme, Host: address}, trust)
	})
}

func TestContract(t *testing.T) { checkContract(t, &ws.Config{Listen: anyPort}, "ws", nil) }

func TestContractWithTLS(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server := authority.Issue(t, "server")
	settings := &ws.Config{Listen: anyPort, TLS: &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile}}
	checkContract(t, settings, "wss", &tls.Config{RootCAs: authority.Pool})
}

func start(t *testing.T, origins ...string) (address string) {
	return brokertest.Start(t, brokertest.Run(ws.Factory(), &ws.Config{Listen: anyPort, AllowedOrigins: origins})).AddrOf("transport.ws")
}

func TestOnlyListedOriginsConnect(t *testing.T) {
	closed, open := start(t), start(t, "*")
	listed := start(t, "https://App.example:443/", "https://*.shop.example", "http://[::1]:5173", "http://localhost:*")
	for _, c := range []struct {
		address, origin string
		allowed         bool
	}{
		{closed, "", true}, {closed, "http://" + closed, true}, {closed, "https://app.example", false}, {closed, "null", false},
		{open, "https://any.example", true},
		{listed, "https://app.example", true}, {listed, "https://eu.shop.example", true},
		{listed, "http://[::1]:5173", true}, {listed, "http://localhost:8000", true},
		{listed, "http://app.example", false}, {listed, "https://app.example:8443", false},
		{listed, "https://app.example.other.example", false}, {listed, "https://myshop.example", false},
	} {
		conn, response, err := websocket.Dial(t.Context(), "ws://"+c.address, &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {c.origin}}})
		if err == nil {
			_ = conn.CloseNow()
		}
		if response == nil || (err == nil) != c.allowed || (response.StatusCode == http.StatusForbidden) == c.allowed {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

// A browser shows its certificate unasked, whichever page connects.
func TestACertificateCountsOnlyForNamedOrigins(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server := authority.Issue(t, "server")
	b := brokertest.Start(t, brokertest.Run(auth.MTLS(), &auth.MTLSConfig{Subject: "common_name", Users: []string{"ann -> " + brokertest.Username}}),
		brokertest.Run(ws.Factory(), &ws.Config{
			Listen: anyPort, AllowedOrigins: []string{"*", "https://*.shop.example"},
			TLS: &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile, ClientCAFile: authority.File},
		}))
	address := b.AddrOf("transport.ws")
	browser := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{
		RootCAs: authority.Pool, Certificates: []tls.Certificate{authority.Issue(t, "ann").Certificate},
	}}}
	for origin, want := range map[string]error{
		"": nil, "https://" + address: nil, "https://EU.shop.example": nil,
		"https://other.example": wire.StatusInvalidToken, "null": wire.StatusInvalidToken,
	} {
		page, err := client.New(client.Dialer(func(ctx context.Context, _ string) (net.Conn, error) {
			conn, _, err := websocket.Dial(ctx, "wss://"+address, &websocket.DialOptions{HTTPClient: browser, HTTPHeader: http.Header{"Origin": {origin}}})
			if err != nil {
				return nil, err
			}
			return websocket.NetConn(context.WithoutCancel(ctx), conn, websocket.MessageBinary), nil
		}))
		must(t, err)
		if _, err := page.Me(t.Context()); !errors.Is(err, want) {
			t.Errorf("a page of %q got %v, want %v", origin, err, want)
		}
		must(t, page.Close())
	}
}

func TestMalformedOriginsAreMistakes(t *testing.T) {
	for _, origin := range []string{"", "app.example", "https://", "https://app.example/page", "https://[a-", "https://a b"} {
		err := (&ws.Config{Listen: anyPort, AllowedOrigins: []string{origin}}).Validate()
		if err == nil || !strings.HasPrefix(err.Error(), "allowed_origins: ") {
			t.Errorf("%q: got %v", origin, err)
		}
	}
}

func TestATextMessageIsRefused(t *testing.T) {
	conn, _, err := websocket.Dial(t.Context(), "ws://"+start(t), nil)
	must(t, err)
	defer func() { _ = conn.CloseNow() }()
	must(t, conn.Write(t.Context(), websocket.MessageText, []byte("hello")))
	if _, _, err := conn.Read(t.Context()); websocket.CloseStatus(err) != websocket.StatusUnsupportedData {
		t.Errorf("got %v", err)
	}
}

// Iggy's clients accept no WebSocket frame above 16 MiB.
func TestALargeReplyComesInSmallMessages(t *testing.T) {
	b := brokertest.Start(t, brokertest.Run(ws.Factory(), &ws.Config{Listen: anyPort}))
	p := peer.Dial(t, func(ctx context.Context, _ string) (net.Conn, error) {
		conn, _, err := websocket.Dial(ctx, "ws://"+b.AddrOf("transport.ws")+"/any/path", nil)
		if err != nil {
			return nil, err
		}
		stream := websocket.NetConn(context.WithoutCancel(ctx), conn, websocket.MessageBinary)
		conn.SetReadLimit(256 << 10)
		return stream, nil
	}, wire.V011).Login(brokertest.Username, brokertest.Password)

	topic, payload := wire.TopicRef{Stream: wire.Identifier{Name: "s"}, Topic: wire.Identifier{Name: "t"}}, strings.Repeat("x", 1<<20)
	p.Do(wire.CommandCreateStream, &wire.CreateStream{Name: "s"}, nil)
	p.Do(wire.CommandCreateTopic, &wire.CreateTopic{Stream: topic.Stream, Name: "t", Partitions: 1}, nil)
	p.Do(wire.CommandSend, &wire.Send{
		TopicRef: topic, Partitioning: wire.Partitioning{Kind: wire.PartitionByID}, Count: 1, Batch: peer.Batch(wire.BatchHeader{}, payload),
	}, nil)
	var polled wire.Polled
	p.Do(wire.CommandPoll, &wire.Poll{
		OffsetRef: wire.OffsetRef{Consumer: wire.Consumer{Kind: wire.ConsumerSingle}, TopicRef: topic, HasPartition: true},
		Strategy:  wire.Strategy{Kind: wire.FromFirst}, Count: 1,
	}, &polled)
	if got := p.Payloads(polled.Batches); len(got) != 1 || got[0] != payload {
		t.Errorf("read %d messages, not the one sent", len(got))
	}
}

func TestOversizedHeadersAreRefused(t *testing.T) {
	header := http.Header{"Cookie": {strings.Repeat("x", 48<<10)}}
	_, response, err := websocket.Dial(t.Context(), "ws://"+start(t), &websocket.DialOptions{HTTPHeader: header})
	if response == nil || response.StatusCode != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("got %v", err)
	}
}
