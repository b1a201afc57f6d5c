package plugins_test

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/plugins/tiering"
	"github.com/galgo-mq/galgo/plugins/tiering/s3"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	quic "github.com/galgo-mq/galgo/plugins/transport-quic"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	ws "github.com/galgo-mq/galgo/plugins/transport-ws"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/moduletest"
)

func webSettings() *httpapi.Config {
	settings := httpapi.Factory().Defaults().(*httpapi.Config)
	settings.Listen = anyPort
	return settings
}

// Each module's own package runs the same suites in process.
func TestStandardModulesKeepTheContractInAChild(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server := authority.Issue(t, "server")
	secured, trust := &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile}, &tls.Config{RootCAs: authority.Pool}

	issuer := httptest.NewServer(http.NotFoundHandler())
	defer issuer.Close()
	jwt := auth.JWT().Defaults().(*auth.JWTConfig)
	jwt.Issuer, jwt.Audiences, jwt.Users = issuer.URL, []string{"galgo"}, []string{"* -> *"}

	objects := s3mem.New()
	must(t, objects.CreateBucket("galgo"))
	service := httptest.NewServer(gofakes3.New(objects).Server())
	defer service.Close()
	bucket := s3.Factory().Defaults().(*s3.Config)
	bucket.Endpoint, bucket.Bucket, bucket.Region, bucket.AccessKey, bucket.SecretKey = service.URL, "galgo", "us-east-1", "access", "secret"

	for name, c := range map[string]struct {
		factory  module.Factory
		settings module.Config
		dial     moduletest.Dialer
	}{
		"tcp": {tcp.Factory(), &tcp.Config{Listen: anyPort}, func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}},
		"tls": {tcp.Factory(), &tcp.Config{Listen: anyPort, TLS: secured}, func(ctx context.Context, address string) (net.Conn, error) {
			return (&tls.Dialer{Config: trust}).DialContext(ctx, "tcp", address)
		}},
		"ws": {ws.Factory(), &ws.Config{Listen: anyPort}, func(ctx context.Context, address string) (net.Conn, error) {
			return ws.Client().Dial(ctx, &url.URL{Scheme: "ws", Host: address}, nil)
		}},
		"quic": {quic.Factory(), &quic.Config{Listen: anyPort, TLS: secured}, func(ctx context.Context, address string) (net.Conn, error) {
			return quic.Client().Dial(ctx, &url.URL{Scheme: "quic", Host: address}, trust)
		}},
		"http":    {httpapi.Factory(), webSettings(), nil},
		"builtin": {auth.Builtin(), nil, nil},
		"jwt":     {auth.JWT(), jwt, nil},
		"mtls":    {auth.MTLS(), nil, nil},
		"dir":     {tiering.Dir(), &tiering.DirConfig{Path: t.TempDir()}, nil},
		"s3":      {s3.Factory(), bucket, nil},
	} {
		t.Run(name, func(t *testing.T) {
			child := brokertest.InChild(t, c.factory)
			moduletest.Check(t, brokertest.Launch, child, c.settings)
			if c.dial != nil {
				moduletest.CheckTransport(t, brokertest.Launch, child, c.settings, c.dial)
			}
			if child.Kind() == module.KindTiering {
				moduletest.CheckObjectStore(t, brokertest.Launch, child, c.settings)
			}
		})
	}
}
