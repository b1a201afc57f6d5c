package client_test

import (
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/module"
)

func TestNewChecksAddressesAndFiles(t *testing.T) {
	id := tlstest.NewAuthority(t).Issue(t, "client")
	for want, options := range map[string][]client.Option{
		"no quic transport":     {client.Seeds("quic://a:1")},
		"write host:port":       {client.Seeds("tls://a:1/path")},
		`"tls://...@a:1"`:       {client.Seeds("tls://user:secret@a:1")},
		"no address is":         {client.Seeds("a:1"), client.TLS(&tls.Config{})},
		"absent.pem":            {client.Seeds("tls://a:1"), client.CAFile("absent.pem")},
		"holds no PEM":          {client.Seeds("tls://a:1"), client.CAFile(id.KeyFile)},
		"no key file":           {client.Seeds("tls://a:1"), client.Certificate(id.CertFile, "")},
		"are not a certificate": {client.Seeds("tls://a:1"), client.Certificate(id.KeyFile, id.CertFile)},
		"1 to 15360 bytes":      {client.Seeds("a:1"), client.Token(strings.Repeat("x", 15<<10+1))},
	} {
		_, err := client.New(append([]client.Option{client.Credentials("user", "secret")}, options...)...)
		wantText(t, err, want)
	}
	must(get(client.New(client.Seeds("TLS://a:1"), client.TLS(&tls.Config{Certificates: []tls.Certificate{id.Certificate}}))).Close())
}

func TestATransportGetsTLSSettingsOnlyForItsEncryptedScheme(t *testing.T) {
	b := brokertest.Start(t, brokertest.InMemory())
	for seed, want := range map[string]string{"plain://a:1/b": "plain://a:1/b", "sealed://a:1": "sealed://a:1 as a"} {
		var dialled string
		must(b.Client(client.Seeds(seed), client.Transports(client.Transport{
			Scheme: "plain", TLSScheme: "sealed",
			Dial: func(ctx context.Context, address *url.URL, settings *tls.Config) (net.Conn, error) {
				if dialled = address.String(); settings != nil {
					dialled += " as " + settings.ServerName
				}
				return b.Dial(ctx, "")
			},
		})).Ping(t.Context()))
		wantEqual(t, "dialled", dialled, want)
	}
}

// tokenLength takes any token, for the user whose id is its length.
type tokenLength struct{}

func (*tokenLength) Validate() error             { return nil }
func (*tokenLength) Start(context.Context) error { return nil }
func (*tokenLength) Stop(context.Context) error  { return nil }

func (*tokenLength) Authenticate(_ context.Context, credential module.Credential) (module.Principal, error) {
	return module.Principal{UserID: uint32(len(credential.Secret)), Name: "holder"}, nil
}

func TestLongTokensArriveWhole(t *testing.T) {
	factory := module.NewAuth("length", "", func() *tokenLength { return &tokenLength{} },
		func(module.Host, *tokenLength) (module.Authenticator, error) { return &tokenLength{}, nil })
	b := brokertest.Start(t, brokertest.Run(factory, nil))
	for _, length := range []int{255, 256, 15 << 10} {
		me := get(b.Client(client.Token(strings.Repeat("x", length))).Me(t.Context()))
		wantEqual(t, "the token's length", me.UserID, uint32(length))
	}
}
