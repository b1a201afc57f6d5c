package httpapi_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (u user) isIn()  { u.t.Helper(); u.do("GET /personal-access-tokens", "").is(200) }
func (u user) isOut() { u.t.Helper(); u.do("GET /personal-access-tokens", "").fails(401, 40) }

func (u user) refresh() reply {
	u.t.Helper()
	return u.do("POST /users/refresh-token", `{"token":"`+u.token+`"}`)
}

func TestLogins(t *testing.T) {
	root := start(t)
	stranger := root.with("")
	stranger.do("GET /streams", "").fails(401, 77, "/users/login").has("WWW-Authenticate", "Bearer")
	stranger.do("GET /streams", "", "Authorization: Basic YTpi").fails(401, 77)
	stranger.do("GET /streams", "", "Authorization: bearer  "+root.token).is(200)
	stranger.with("nonsense").isOut()
	stranger.with("nonsense").refresh().fails(401, 40)
	for _, body := range []string{`{"username":"galgo","password":"wrong"}`, `{"username":"nobody","password":"wrong"}`, `{"username":"","password":""}`} {
		stranger.do("POST /users/login", body).fails(400, 42)
	}
	stranger.do("POST /personal-access-tokens/login", `{"token":"nonsense"}`).fails(401, 53)

	expiry, _ := strconv.ParseInt(root.refresh().is(200).text("access_token", "expiry"), 10, 64)
	if left := time.Until(time.Unix(expiry, 0)); left < 50*time.Minute || left > time.Hour {
		t.Errorf("a new token lasts %v", left)
	}

	sender := root.newUser("sender", "send_messages")
	sender.do("POST "+messages+"?partition_id=1", "x", asText).is(201)
	sender.do("GET "+messages, "").fails(403, 41, `"sender"`)
	sender.do("GET /users/nobody", "").fails(403, 41)
	sender.do("GET /metrics", "").is(200)
	root.do("PUT /users/sender/permissions", `{"permissions":{"global":`+global("poll_messages")+`}}`).is(204)
	sender.do("POST "+messages, "x", asText).fails(403, 41)
	sender.do("GET "+messages+"?partition_id=1", "").holds("x")
}

func TestTokensSurviveARestartUntilRevoked(t *testing.T) {
	root := start(t)
	var revoked []user
	for i, revoke := range []func(holder user, name string) reply{
		func(holder user, _ string) reply { return holder.do("DELETE /users/logout", "") },
		func(_ user, name string) reply {
			changer := root.login(name, "secret")
			defer changer.isIn()
			return changer.do("PUT /users/"+name+"/password", `{"current_password":"secret","new_password":"other"}`)
		},
		func(_ user, name string) reply { return root.do("PUT /users/"+name, `{"status":"inactive"}`) },
		func(_ user, name string) reply { return root.do("DELETE /users/"+name, "") },
	} {
		name := fmt.Sprint("user", i)
		holder := root.newUser(name, "manage_streams")
		holder.isIn()
		revoke(holder, name).is(204)
		holder.isOut()
		holder.refresh().fails(401, 40)
		revoked = append(revoked, holder)
	}
	root.newUser("heir", "manage_streams").isIn()

	refreshed := root.with(root.refresh().is(200).text("access_token", "token"))
	root.isIn()
	root.do("DELETE /users/logout", "").is(204)
	root.broker.Restart()
	refreshed.isIn()
	for _, holder := range append(revoked, root) {
		holder.isOut()
	}
}

// The first request after a revocation finds a client that has not heard of it.
func TestEveryKindOfRequestSeesARevocation(t *testing.T) {
	root := start(t)
	for _, request := range [][]string{
		{"GET /metrics", ""}, {"GET /users/me", ""}, {"DELETE /users/logout", ""}, {"POST /streams", `{"name":"late"}`},
		{"POST " + messages, "late", asText}, {"POST " + messages, "late", asText, "Idempotency-Key: k"},
		{"POST " + messages + "/deferred?auto_commit=true", ""},
		{"PUT " + topic + "/consumer-offsets", `{"partition_id":0,"offset":0,"context":{"incarnation":1,"owner_generation":0,"metadata_op":0}}`},
	} {
		holder := root.with(root.do("POST /personal-access-tokens", `{"name":"brief","expiry":0}`).is(200).text("token"))
		holder.isIn()
		root.do("DELETE /personal-access-tokens/brief", "").is(204)
		holder.do(request[0], request[1], request[2:]...).fails(401, 40)
	}
	root.do("GET /stats", "").is(200, `{"streams_count":1,"messages_count":0}`)
}

func TestARevokedTokenGetsNoRoomForALargeBody(t *testing.T) {
	root := start(t)
	for _, length := range []string{"Content-Length: 1000000", "Transfer-Encoding: chunked"} {
		ann := root.newUser("ann")
		ann.isIn()
		root.do("DELETE /users/ann", "").is(204)
		ann.raw(ann.head("POST "+messages)+"Expect: 100-continue\r\n"+length+"\r\n\r\n").fails(401, 40)
	}
}

func TestAlteredTokensAreRefused(t *testing.T) {
	root := start(t)
	ann := root.newUser("ann")
	remake := func(method jwt.SigningMethod, key any, claim string, value any) user {
		claims := jwt.MapClaims{}
		if _, _, err := jwt.NewParser().ParseUnverified(ann.token, claims); err != nil {
			t.Fatal(err)
		}
		if claims[claim] = value; key == nil {
			key = []byte(claims["galgo_ticket"].(string))
		}
		token, err := jwt.NewWithClaims(method, claims).SignedString(key)
		if err != nil {
			t.Fatal(err)
		}
		return ann.with(token)
	}
	hs256 := jwt.SigningMethodHS256
	remake(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "jti", "x").isOut()
	remake(hs256, []byte("another key"), "jti", "x").isOut()
	remake(hs256, nil, "aud", "other").isOut()
	remake(hs256, nil, "iss", "other").isOut()
	remake(hs256, nil, "exp", nil).isOut()
	remake(hs256, nil, "galgo_ticket", strings.Repeat("A", 64)).isOut()
	remake(hs256, nil, "exp", time.Now().Add(-time.Minute).Unix()).do("GET /streams", "").fails(401, 40, "expired")
	remake(hs256, nil, "galgo_ticket", "").refresh().fails(401, 78)
	// A holder can sign anew, and stays who it was.
	remake(hs256, nil, "sub", "0").do("GET /users/me", "").is(200, `{"username":"ann"}`)
}

func TestATokenWorksAtEveryListener(t *testing.T) {
	root := serve(t, settings(), brokertest.Configure(func(c *config.Config) {
		c.Modules = append(c.Modules, config.Module{Kind: module.KindTransport, Name: "http", Instance: "second", Settings: settings()})
	})).login(brokertest.Username, brokertest.Password)
	there := root.request("GET /streams", nil)
	there.URL.Host = root.broker.AddrOf("transport.http.second")
	root.send(there).is(200)
	root.do("DELETE /users/logout", "").is(204)
	root.send(there).fails(401, 40)
}

func TestATokenEndsOnTime(t *testing.T) {
	root := serve(t, settings(func(c *httpapi.Config) { c.TokenLifetime = time.Second })).login(brokertest.Username, brokertest.Password)
	end := time.After(time.Second)
	root.do("GET /streams", "")
	<-end
	root.isOut()
	root.refresh().fails(401, 40)
}

// outsiders takes any token that starts with "outside" for a reader whose id is the root user's.
type outsiders struct{}

func (*outsiders) Validate() error             { return nil }
func (*outsiders) Start(context.Context) error { return nil }
func (*outsiders) Stop(context.Context) error  { return nil }

func (*outsiders) Authenticate(_ context.Context, credential module.Credential) (module.Principal, error) {
	switch secret := string(credential.Secret); {
	case secret == "unreachable":
		return module.Principal{}, context.DeadlineExceeded
	case credential.Kind != module.CredentialToken || !strings.HasPrefix(secret, "outside"):
		return module.Principal{}, module.ErrNotMine
	}
	return module.Principal{Name: "visitor", Grants: []module.Grant{{Rights: wire.ReadUsers}}}, nil
}

func withOutsiders() brokertest.Option {
	return brokertest.Run(module.NewAuth("outsiders", "", func() *outsiders { return &outsiders{} },
		func(_ module.Host, o *outsiders) (module.Authenticator, error) { return o, nil }), &outsiders{})
}

func TestOtherBearersGoToTheAuthModules(t *testing.T) {
	stranger := serve(t, settings(), withOutsiders())
	visitor := stranger.with("outside" + strings.Repeat("x", 8000))
	for range 3 {
		visitor.do("GET /users", "").is(200)
	}
	if sessions := visitor.broker.Status().Sessions; sessions != 1 {
		t.Errorf("one bearer has %d sessions", sessions)
	}
	visitor.do("GET /users/me", "").fails(404, 404, `"visitor"`)
	stranger.with("unreachable").do("GET /users", "").fails(503, 58).has("Retry-After", "1")
}

func TestClientCertificates(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	server := ca.Issue(t, "broker")
	plain := serve(t, settings(func(c *httpapi.Config) {
		c.TLS = &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile, ClientCAFile: ca.File, ClientAuth: "optional"}
		c.AllowedOrigins = []string{"*", "https://app.test"}
	}), brokertest.Run(auth.MTLS(), auth.MTLS().Defaults()))
	showing := func(certificates ...tls.Certificate) user {
		u := plain
		u.scheme, u.http = "https", &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Pool, Certificates: certificates}, ForceAttemptHTTP2: true}}
		t.Cleanup(u.http.CloseIdleConnections)
		return u
	}
	showing().do("GET /streams", "").fails(401, 77)
	root := showing().login(brokertest.Username, brokertest.Password)
	root.newUser("ann")

	ann := showing(ca.Issue(t, "ann").Certificate)
	ann.do("GET /users/me", "").is(200, `{"username":"ann"}`)
	ann.with(root.token).do("GET /users/me", "").is(200, `{"username":"galgo"}`)
	ann.with("nonsense").isOut()
	ann.do("GET /users/me", "", "Origin: https://app.test").is(200)
	ann.do("GET /users/me", "", "Origin: https://other.test").fails(403, 403, "allowed_origins")
	ann.do("GET /users/me", "", "Sec-Fetch-Site: cross-site").fails(403, 403)
	showing(ca.Issue(t, "nobody").Certificate).do("GET /streams", "").fails(401, 40, "CN=nobody")
	root.do("DELETE /users/ann", "").is(204)
	ann.isOut()
}
