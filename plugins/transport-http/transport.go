package httpapi

import (
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/api"
	"github.com/galgo-mq/galgo/plugins/transport-http/internal/guard"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

// idleTimeout outlasts the 90 s for which common clients keep a connection, so
// that a close seldom crosses a request.
const idleTimeout = 2 * time.Minute

type transport struct {
	host     module.Host
	settings *Config
	clients  *listen.Clients
	api      *api.API
	server   *http.Server
	serving  sync.WaitGroup
}

func newTransport(host module.Host, settings *Config) (module.Module, error) {
	clients, err := listen.NewClients(host)
	if err != nil {
		return nil, err
	}
	handler, err := api.New(host, api.Settings{
		MonitoringOnly: settings.MonitoringOnly, MaxBodySize: int64(settings.MaxBodySize),
		StallTimeout: settings.StallTimeout, TokenLifetime: settings.TokenLifetime, AllowedOrigins: settings.AllowedOrigins,
	})
	if err != nil {
		return nil, err
	}
	return &transport{host: host, settings: settings, clients: clients, api: handler, server: &http.Server{
		Handler:                      handler,
		ReadHeaderTimeout:            settings.HeaderTimeout,
		IdleTimeout:                  idleTimeout,
		MaxHeaderBytes:               guard.MaxHeaderBytes,
		DisableGeneralOptionsHandler: true,
		ConnContext:                  guard.Remember,
		ConnState:                    guard.Track,
		ErrorLog:                     host.Logger().StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Error}),
	}}, nil
}

func (t *transport) Start(ctx context.Context) error {
	if !t.settings.MonitoringOnly {
		if err := t.api.Mount(t.host.Mounts()); err != nil {
			return err
		}
	}
	listener, err := listen.TCP(ctx, t.host, listen.Endpoint{
		Address: t.settings.Listen, TLS: t.settings.TLS, Scheme: "http", TLSScheme: "https", Protocols: []string{"http/1.1"},
	})
	if err != nil {
		return err
	}
	guarded := guard.NewListener(listener, guard.Limits{
		Connections: t.settings.MaxConnections, HeaderTimeout: t.settings.HeaderTimeout, StallTimeout: t.settings.StallTimeout,
		CountSocket: t.host.CountSocket,
	}, t.watch)
	t.serving.Go(func() { _ = t.server.Serve(guarded) }) // it ends only with the listener
	return nil
}

// watch counts a connection until it is closed, and lets Stop wait for that.
func (t *transport) watch(conn net.Conn, closed <-chan struct{}) {
	t.clients.Go(func(stopping context.Context) {
		select {
		case <-closed:
		case <-stopping.Done():
			guard.CloseIfUnused(conn)
			<-closed
		}
	}, func() { conn.Close() })
}

func (t *transport) Stop(ctx context.Context) error {
	t.api.BeginStop()
	// Shutdown closes the listener and the idle connections. Its own way to wait
	// for the rest is to poll, which Drain does better.
	now, cancel := context.WithCancel(ctx)
	cancel()
	_ = t.server.Shutdown(now)
	t.serving.Wait()
	t.clients.Drain(ctx)
	t.api.Close()
	return nil
}
