package auth_test

import (
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func startWithJWT(t *testing.T, settings *auth.JWTConfig) *node {
	return start(t, wire.V012, brokertest.Run(auth.JWT(), settings))
}

func (n *node) wantUser(token string, want wire.UserDetails) *session {
	n.t.Helper()
	s := n.login("", token)
	if s.userID != want.ID {
		n.t.Errorf("logged in as user %d, want %d (%s)", s.userID, want.ID, want.Name)
	}
	return s
}

func (n *node) problemOf(instance string) string {
	for _, m := range n.Status().Modules {
		if m.ID == instance {
			return m.Problem
		}
	}
	return ""
}

// await is for what the broker does on its own timers, and announces to nobody.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for tick, limit := time.Tick(10*time.Millisecond), time.After(time.Minute); !done(); {
		select {
		case <-tick:
		case <-limit:
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestJWTLoginFollowsAKeyRotation(t *testing.T) {
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		i := newIssuer(t)
		n := start(t, dialect, brokertest.Run(auth.JWT(), i.settings("* -> *")))
		ann := n.createUser("ann", nil)
		early := n.wantUser(i.token(nil), ann)

		second := newSigner(t, "second")
		i.publish(second)
		n.wantUser(i.signed(second, nil), ann)
		n.wantNoLogin("", i.token(nil))
		wantOpen(t, early)
		if me, err := n.Client(client.Token(i.signed(second, jwt.MapClaims{"long": strings.Repeat("x", 255)}))).Me(t.Context()); err != nil || me.UserID != ann.ID {
			t.Errorf("the Go client is user %d: %v", me.UserID, err)
		}

		must(t, n.root.SetUserStatus(t.Context(), "ann", wire.UserInactive))
		wantEnded(t, early)
		n.wantNoLogin("", i.signed(second, nil))
	})
}

func TestJWTAcceptsEveryFamilyOfKeyAndRefusesBadTokens(t *testing.T) {
	i := newIssuer(t)
	rsaKey, err := rsa.GenerateKey(nil, 2048)
	must(t, err)
	_, edKey, err := ed25519.GenerateKey(nil)
	must(t, err)
	signers := []signer{i.first, {"rs", jwt.SigningMethodRS256, rsaKey}, {"ps", jwt.SigningMethodPS512, rsaKey}, {"ed", jwt.SigningMethodEdDSA, edKey}}
	i.publish(signers...)
	n := startWithJWT(t, i.settings("* -> *"))
	ann := n.createUser("ann", nil)
	in := func(d time.Duration) int64 { return time.Now().Add(d).Unix() }

	for _, s := range signers {
		n.wantUser(i.signed(s, nil), ann)
		n.wantUser(i.forged(s.method, s.key, nil, nil), ann)
	}
	n.wantUser(i.token(jwt.MapClaims{"aud": []string{"mail", "galgo"}, "nbf": in(30 * time.Second), "large": strings.Repeat("x", 10_000)}), ann)

	public, err := x509.MarshalPKIXPublicKey(rsaKey.Public())
	must(t, err)
	named := func(id string) map[string]any { return map[string]any{"kid": id} }
	good, others := strings.Split(i.token(nil), "."), strings.Split(i.token(jwt.MapClaims{"sub": "bob"}), ".")
	for _, test := range []struct{ name, token, reason string }{
		{"expired", i.token(jwt.MapClaims{"exp": in(-time.Hour)}), "expired"},
		{"just expired", i.token(jwt.MapClaims{"exp": in(-time.Second)}), "expired"},
		{"never expiring", i.token(jwt.MapClaims{"exp": nil}), "exp claim is required"},
		{"expiry as text", i.token(jwt.MapClaims{"exp": "soon"}), "exp is invalid"},
		{"early", i.token(jwt.MapClaims{"nbf": in(10 * time.Minute)}), "not valid yet"},
		{"wrong audience", i.token(jwt.MapClaims{"aud": "mail"}), "invalid audience"},
		{"no audience", i.token(jwt.MapClaims{"aud": nil}), "aud claim is required"},
		{"no subject", i.token(jwt.MapClaims{"sub": nil}), "no text in its claim"},
		{"unknown user", i.token(jwt.MapClaims{"sub": "bob"}), "no auth module has such an active user"},
		{"unsigned", i.forged(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, named("first"), nil), "none is invalid"},
		{"public key as a secret", i.forged(jwt.SigningMethodHS256, public, named("rs"), nil), "HS256 is invalid"},
		{"not the key's algorithm", i.forged(jwt.SigningMethodRS512, rsaKey, named("rs"), nil), "is for RS256"},
		{"unknown algorithm", i.forged(jwt.SigningMethodRS256, rsaKey, map[string]any{"alg": "XX"}, nil), "unavailable"},
		{"critical header", i.forged(jwt.SigningMethodRS256, rsaKey, map[string]any{"kid": "rs", "crit": []string{"x"}}, nil), "critical"},
		{"another's key", i.signed(newSigner(t, "first"), nil), "signature is invalid"},
		{"unknown key", i.signed(newSigner(t, "unknown"), nil), "no such key"},
		{"another's signature", good[0] + "." + good[1] + "." + others[2], "signature is invalid"},
		{"no signature", good[0] + "." + good[1] + ".", "signature is invalid"},
		{"wrong issuer", i.token(jwt.MapClaims{"iss": i.url + "/"}), `reason="wrong credential"`},
		{"no issuer", i.token(jwt.MapClaims{"iss": nil}), `reason="wrong credential"`},
	} {
		t.Log(test.name)
		n.wantNoLogin("", test.token)
		if strings.Contains(string(n.written()), test.token) {
			t.Error("the token is in the log or the data")
		}
		n.wantLog(test.reason)
	}
}

func TestJWTTakesItsKeysFromTheGivenURLUnderTheGivenAuthority(t *testing.T) {
	i, ca := newIssuer(t), tlstest.NewAuthority(t)
	i.down.Store(true) // so discovery cannot find them
	keys := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(i.published.Load()) // the login fails too
	}))
	keys.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Issue(t, "keys").Certificate}}
	keys.StartTLS()
	t.Cleanup(keys.Close)
	settings := i.settings("* -> *")
	settings.JWKSURL, settings.CAFile = keys.URL, ca.File
	n := startWithJWT(t, settings)
	n.wantUser(i.token(nil), n.createUser("ann", nil))
}

func TestJWTLeavesOtherCredentialsToLaterModules(t *testing.T) {
	one, other := newIssuer(t), newIssuer(t)
	direct := other.settings("ann -> bob")
	direct.Issuer, direct.JWKSURL = "not a URL", other.url+"/keys"
	n := start(t, wire.V012, brokertest.WithModules(auth.JWT()), brokertest.Configure(func(c *config.Config) {
		c.Modules = []config.Module{
			c.Modules[0],
			{Kind: module.KindAuth, Name: "jwt", Instance: "one", Settings: one.settings("* -> *")},
			{Kind: module.KindAuth, Name: "jwt", Instance: "other", Settings: direct},
			c.Modules[1],
		}
	}))
	ann, bob := n.createUser("ann", nil), n.createUser("bob", nil)
	n.wantUser(one.token(nil), ann)
	n.wantUser(other.token(jwt.MapClaims{"iss": direct.Issuer}), bob)
	n.wantUser(n.login("ann", password).createToken("personal"), ann)
	n.wantNoLogin("", one.token(jwt.MapClaims{"iss": direct.Issuer}))
}

func TestJWTOutlastsAnIssuerThatIsDown(t *testing.T) {
	i := newIssuer(t)
	i.down.Store(true)
	settings := i.settings("* -> *")
	settings.RefreshInterval = time.Second
	n := startWithJWT(t, settings)
	ann := n.createUser("ann", nil)
	degraded := func() bool { return strings.Contains(n.problemOf("auth.jwt"), "status 503") }
	await(t, "the module is degraded", degraded)
	_, err := tryLogin(t, n.Addr(), n.dialect, "", i.token(nil))
	wantError(t, err, wire.StatusNotAccepted)

	i.down.Store(false)
	await(t, "it is healthy", func() bool { return n.problemOf("auth.jwt") == "" })
	i.down.Store(true)
	await(t, "it is degraded again", degraded)
	n.wantUser(i.token(nil), ann)
}

func TestAJWTSessionEndsWithItsToken(t *testing.T) {
	i := newIssuer(t)
	n := startWithJWT(t, i.settings("* -> *"))
	ann := n.createUser("ann", nil)
	lasting := n.wantUser(i.token(nil), ann)
	expiry := time.Now().Add(3 * time.Second).Truncate(time.Second)
	brief := n.wantUser(i.token(jwt.MapClaims{"exp": expiry.Unix()}), ann)
	await(t, "the session ends", func() bool { return brief.call(wire.CommandListTokens, nil, nil) != nil })
	if time.Now().Before(expiry) {
		t.Error("it ended before the token expired")
	}
	wantEnded(t, brief)
	wantOpen(t, lasting)
}

func TestLeavingOutBuiltinIsAnnounced(t *testing.T) {
	i := newIssuer(t)
	n := start(t, wire.V012, brokertest.Configure(func(c *config.Config) { c.Modules = c.Modules[:1] }), brokertest.Run(auth.JWT(), i.settings("* -> *")))
	n.wantLog(`add auth "builtin" {}`)
	n.wantNoLogin("", i.token(nil))
}
