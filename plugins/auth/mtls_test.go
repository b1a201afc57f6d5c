package auth_test

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/url"
	"reflect"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/plugins/auth"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestLoginByClientCertificate(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		ca := tlstest.NewAuthority(t)
		server := ca.Issue(t, "broker")
		secured := &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile, ClientCAFile: ca.File, ClientAuth: "optional"}
		n := start(t, dialect,
			brokertest.Run(tcp.Factory(), &tcp.Config{Listen: "127.0.0.1:0", TLS: secured}),
			brokertest.Run(auth.MTLS(), &auth.MTLSConfig{Subject: "common_name", Users: []string{"* -> *", "boss -> galgo"}}))
		ann, bob := n.createUser("ann", nil), n.createUser("bob", nil)
		showing := func(certificate tls.Certificate) *session {
			s := &session{t: t, dialect: dialect}
			s.dial(n.AddrOf("transport.tcp"))
			s.conn = tls.Client(s.conn, &tls.Config{
				RootCAs: ca.Pool, ServerName: "localhost",
				GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
			})
			return s
		}
		named := func(name string) *session { return showing(ca.Issue(t, name).Certificate) }

		byCertificate, boss, byPassword := named("ann"), named("boss"), named("ann")
		must(t, byCertificate.login("", ""))
		must(t, boss.login("", ""))
		must(t, byPassword.login("bob", password))
		if byCertificate.userID != ann.ID || boss.userID != 0 || byPassword.userID != bob.ID {
			t.Errorf("logged in as %d, %d and %d", byCertificate.userID, boss.userID, byPassword.userID)
		}
		for _, s := range []*session{named("galgo"), named("nobody"), named(""), showing(tls.Certificate{})} {
			wantError(t, s.login("", ""), wire.StatusInvalidToken)
		}
		wantError(t, named("ann").login("ann", "wrong"), wire.StatusInvalidCredentials)
		if showing(tlstest.NewAuthority(t).Issue(t, "ann").Certificate).login("", "") == nil {
			t.Error("another authority's certificate logged in")
		}

		files := ca.Issue(t, "bob")
		c, err := client.New(client.Seeds("tls://"+n.AddrOf("transport.tcp")), client.CAFile(ca.File), client.Certificate(files.CertFile, files.KeyFile))
		must(t, err)
		defer c.Close()
		if me, err := c.Me(t.Context()); err != nil || me.UserID != bob.ID {
			t.Errorf("the Go client is user %d: %v", me.UserID, err)
		}

		wantOpen(t, byCertificate)
		must(t, n.root.DeleteUser(t.Context(), "ann"))
		wantEnded(t, byCertificate)
	})
}

type silentHost struct{ module.Host }

func (silentHost) Logger() hclog.Logger { return hclog.NewNullLogger() }

func TestTheNamesOfACertificate(t *testing.T) {
	soon := time.Unix(2_000_000_000, 0)
	chain := []*x509.Certificate{{
		Subject: pkix.Name{CommonName: "ann", Organization: []string{"Shop"}}, NotAfter: soon.Add(time.Hour),
		DNSNames: []string{"a.example.com", "b.example.com"}, URIs: []*url.URL{{Scheme: "spiffe", Host: "shop", Path: "/till"}},
	}, {NotAfter: soon}}
	for _, test := range []struct {
		subject string
		rules   []string
		user    string
		root    bool
	}{
		{"common_name", []string{"* -> *"}, "ann", false},
		{"common_name", []string{"Ann -> bob"}, "", false},
		{"distinguished_name", []string{"CN=ann,O=Shop -> bob"}, "bob", true},
		{"dns", []string{"* -> *"}, "a.example.com", false},
		{"dns", []string{"* -> guest", "b.example.com -> bob"}, "bob", true},
		{"uri", []string{"spiffe://shop/till -> till"}, "till", true},
		{"email", []string{"* -> guest"}, "", false},
	} {
		instance, err := auth.MTLS().New(silentHost{}, &auth.MTLSConfig{Subject: test.subject, Users: test.rules})
		must(t, err)
		got, err := instance.(module.Authenticator).Authenticate(t.Context(), module.Credential{Kind: module.CredentialCertificate, Certificates: chain})
		if test.user == "" {
			wantError(t, err, module.ErrNotMine)
		} else if want := (module.Principal{ActAs: test.user, MayBeRoot: test.root, ExpiresAt: soon}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s by %q: got %+v and %v, want %+v", test.subject, test.rules, got, err, want)
		}
	}
}
