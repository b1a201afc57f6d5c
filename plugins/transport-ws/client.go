package ws

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"sync"

	"github.com/coder/websocket"

	"github.com/galgo-mq/galgo/sdk/client"
)

// Client returns what [client.Transports] needs for the addresses
// ws://host:port and wss://host:port. They may have a path, for a proxy's sake.
func Client() client.Transport { return client.Transport{Scheme: "ws", TLSScheme: "wss", Dial: dial} }

func dial(ctx context.Context, address *url.URL, settings *tls.Config) (net.Conn, error) {
	connect := new(net.Dialer).DialContext
	if settings != nil {
		connect = (&tls.Dialer{Config: settings}).DialContext
	}
	socket, err := connect(ctx, "tcp", address.Host)
	if err != nil {
		return nil, err
	}
	out := &gatherer{Conn: socket}
	connected := func(context.Context, string, string) (net.Conn, error) { return out, nil }
	messages, _, err := websocket.Dial(ctx, address.String(), &websocket.DialOptions{HTTPClient: &http.Client{
		Transport:     &http.Transport{DialContext: connected, DialTLSContext: connected},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	if err != nil {
		beneathTLS(socket).Close()
		return nil, err
	}
	return &clientStream{stream: newStream(messages, socket), out: out}, nil
}

// The library masks a client's message in pieces of 4 KiB, and writes each. A
// system call for every piece would more than halve the rate of large sends.
const (
	libraryPiece = 4 << 10
	gatherSize   = 128 << 10
)

var gatherBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, gatherSize) }}

type clientStream struct {
	*stream
	out *gatherer
}

func (s *clientStream) Write(bytes []byte) (int, error) {
	if len(bytes) < libraryPiece {
		return s.stream.Write(bytes)
	}
	s.out.gather()
	n, err := s.stream.Write(bytes)
	return n, cmp.Or(err, s.out.flush())
}

// gatherer buffers writes from gather until flush. At other times they pass
// straight through, as the library's own pongs must.
type gatherer struct {
	net.Conn
	mu     sync.Mutex
	buffer *bufio.Writer
}

func (g *gatherer) Write(bytes []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.buffer == nil {
		return g.Conn.Write(bytes)
	}
	return g.buffer.Write(bytes)
}

func (g *gatherer) gather() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.buffer == nil {
		g.buffer = gatherBuffers.Get().(*bufio.Writer)
		g.buffer.Reset(g.Conn)
	}
}

func (g *gatherer) flush() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.buffer == nil {
		return nil
	}
	err := g.buffer.Flush()
	g.buffer.Reset(nil)
	gatherBuffers.Put(g.buffer)
	g.buffer = nil
	return err
}
