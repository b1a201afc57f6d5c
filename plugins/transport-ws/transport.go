package ws

import (
	"context"
	"errors"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/coder/websocket"
	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

// The bounds on clients that have not yet switched from HTTP. The host bounds
// the others.
const (
	maxUpgrades    = 1024
	maxHeaderBytes = 32 << 10
)

type transport struct {
	host     module.Host
	settings *Config
	options  websocket.AcceptOptions
	clients  *listen.Clients
	server   *http.Server
	serving  sync.WaitGroup

	mu sync.Mutex
	// upgrades has the clients that are still on HTTP, and what ends the host's count of each.
	upgrades map[net.Conn]func()
}

// socketKey leads from a request's context to its net.Conn.
type socketKey struct{}

func newTransport(host module.Host, settings *Config) (module.Module, error) {
	clients, err := listen.NewClients(host)
	if err != nil {
		return nil, err
	}
	t := &transport{
		host: host, settings: settings, clients: clients, upgrades: map[net.Conn]func(){},
		options: websocket.AcceptOptions{OriginPatterns: settings.originPatterns()},
	}
	t.server = &http.Server{
		Handler:        http.HandlerFunc(t.upgrade),
		ReadTimeout:    listen.HandshakeTimeout,
		WriteTimeout:   listen.HandshakeTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		ErrorLog:       host.Logger().StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
		ConnState:      t.countUpgrades,
		ConnContext: func(ctx context.Context, socket net.Conn) context.Context {
			return context.WithValue(ctx, socketKey{}, socket)
		},
	}
	t.server.SetKeepAlivesEnabled(false)
	return t, nil
}

func (t *transport) Start(ctx context.Context) error {
	listener, err := listen.TCP(ctx, t.host, listen.Endpoint{Address: t.settings.Listen, TLS: t.settings.TLS, Scheme: "ws", TLSScheme: "wss"})
	if err == nil {
		t.serving.Go(func() { _ = t.server.Serve(listener) }) // its Accept fails only once it is closed
	}
	return err
}

func (t *transport) Stop(ctx context.Context) error {
	t.server.Close() // which spares the connections that have switched
	t.serving.Wait()
	t.clients.Drain(ctx)
	return nil
}

func (t *transport) countUpgrades(socket net.Conn, state http.ConnState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch state {
	case http.StateNew:
		if len(t.upgrades) < maxUpgrades {
			if release, err := t.host.CountSocket(); err == nil {
				t.upgrades[socket] = release
				return
			}
		}
		beneathTLS(socket).Close()
	case http.StateHijacked, http.StateClosed:
		if release := t.upgrades[socket]; release != nil {
			delete(t.upgrades, socket)
			release()
		}
	}
}

func (t *transport) upgrade(w http.ResponseWriter, r *http.Request) {
	socket, peer := r.Context().Value(socketKey{}).(net.Conn), module.Peer{}
	if t.namesOrigin(r) {
		peer.Certificates = listen.ClientChain(r.TLS)
	}
	upgraded, err := websocket.Accept(w, r, &t.options)
	if err != nil {
		t.host.Logger().Debug("refused a client", "client", r.RemoteAddr, "error", err)
		return
	}
	t.clients.Go(func(ctx context.Context) {
		if err := t.host.ServeStream(ctx, newStream(upgraded, socket), peer); err != nil && !errors.Is(err, context.Canceled) {
			t.host.Logger().Debug("connection ended", "client", socket.RemoteAddr(), "error", err)
		}
	}, func() { beneathTLS(socket).Close() })
}

// namesOrigin is false for a page that only "*" admits. A browser shows its
// certificate unasked, so such a page could otherwise log in as its visitor.
func (t *transport) namesOrigin(r *http.Request) bool {
	origin := strings.ToLower(r.Header.Get("Origin"))
	return origin == "" || strings.EqualFold(origin, "https://"+r.Host) ||
		slices.ContainsFunc(t.options.OriginPatterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, origin)
			return matches && pattern != "*"
		})
}
