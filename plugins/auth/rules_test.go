package auth_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestOnlyARuleThatNamesBothReachesRoot(t *testing.T) {
	i := newIssuer(t)
	as := func(subject string) string { return i.token(jwt.MapClaims{"sub": subject}) }
	n := startWithJWT(t, i.settings("* -> *", "boss -> galgo", "chief -> *"))
	n.wantUser(as("boss"), wire.UserDetails{})
	n.wantNoLogin("", as("galgo"))
	n.wantNoLogin("", as("*"))
	must(t, n.root.RenameUser(t.Context(), "galgo", "chief"))
	n.wantNoLogin("", as("chief"))

	n.Restart(brokertest.Run(auth.JWT(), i.settings("* -> galgo")))
	n.wantLog()
	n.wantNoLogin("", as("anybody"))
	n.wantNoLogin("", as("*"))
	n.wantLog("stands for the root user")
}

func TestGroupsGiveGrants(t *testing.T) {
	i := newIssuer(t)
	settings := i.settings("ann -> ann", "* -> guest")
	settings.GroupsClaim = "realm.roles"
	settings.Grants = []string{
		"billing -> read_topic send_messages on shop/orders", "billing -> read_topics on gone", "billing -> read_topics on shop/gone",
		"shop staff -> read_stream on shop", "ops -> read_servers",
	}
	n := startWithJWT(t, settings)
	ann, guest := n.createUser("ann", nil), n.createUser("guest", nil)
	_, err := n.root.CreateStream(t.Context(), "shop")
	must(t, err)
	for _, topic := range []string{"orders", "refunds"} {
		_, err = n.root.CreateTopic(t.Context(), "shop", topic, 1, nil)
		must(t, err)
	}
	holder := func(subject string, roles ...string) string {
		return i.token(jwt.MapClaims{"sub": subject, "realm": map[string][]string{"roles": roles}})
	}
	can := func(s *session) (allowed string) {
		for _, topic := range []string{"orders", "refunds"} {
			if s.call(wire.CommandGetTopic, &wire.TopicRef{Stream: wire.Identifier{Name: "shop"}, Topic: wire.Identifier{Name: topic}}, new(wire.TopicDetails)) == nil {
				allowed += topic + " "
			}
		}
		if s.call(wire.CommandListClients, nil, nil) == nil {
			allowed += "clients"
		}
		return strings.TrimSpace(allowed)
	}
	ids := map[uint32]bool{}
	for want, token := range map[string]string{
		"orders":         holder("galgo", "billing", "unknown"),
		"orders refunds": holder("cy", "shop staff"),
		"orders clients": holder("di", "ops", "billing"),
	} {
		s := n.login("", token)
		if got := can(s); got != want {
			t.Errorf("may see %q, want %q", got, want)
		}
		if s.userID < 10_000 || s.userID == wire.NoUser || ids[s.userID] {
			t.Errorf("the id %d could be taken for another's", s.userID)
		}
		ids[s.userID] = true
		wantError(t, s.call(wire.CommandCreateToken, &wire.CreateToken{Name: "lasting"}, nil), wire.StatusFeatureUnavailable)
		wantError(t, s.call(wire.CommandGetUser, new(userNamed("galgo")), nil), wire.StatusUnauthorized)
	}
	if got := can(n.wantUser(holder("ann", "ops"), ann)); got != "" {
		t.Errorf("a named user also got its groups' grants: %q", got)
	}
	n.wantUser(holder("bob", "unknown"), guest)
}

func TestTheFormsOfClaims(t *testing.T) {
	i := newIssuer(t)
	n := startWithJWT(t, i.settings("* -> *"))
	for _, test := range []struct {
		subject, groups string
		claims          jwt.MapClaims
		want            error
	}{
		{"sub", "scope", jwt.MapClaims{"scope": "openid ops"}, nil},
		{"sub", "groups", jwt.MapClaims{"groups": "ops"}, nil},
		{"sub", "groups", jwt.MapClaims{"groups": "ops in training"}, wire.StatusInvalidToken},
		{"sub", "groups", jwt.MapClaims{"groups": []any{7, nil, "ops"}}, nil},
		{"sub", "groups", jwt.MapClaims{"groups": map[string]bool{"ops": false}}, wire.StatusInvalidToken},
		{"sub", "https://example.com/roles", jwt.MapClaims{"https://example.com/roles": []string{"ops"}}, nil},
		{"email", "groups", jwt.MapClaims{"groups": "ops", "email": "a@example.com", "email_verified": true}, nil},
		{"email", "groups", jwt.MapClaims{"groups": "ops", "email": "a@example.com", "email_verified": false}, wire.StatusInvalidToken},
		{"email", "groups", jwt.MapClaims{"groups": "ops", "email": "a@example.com", "email_verified": "false"}, wire.StatusInvalidToken},
		{"email", "groups", jwt.MapClaims{"groups": "ops", "email": []string{"a@example.com"}}, wire.StatusInvalidToken},
	} {
		t.Log(test.claims)
		settings := i.settings()
		settings.SubjectClaim, settings.GroupsClaim, settings.Grants = test.subject, test.groups, []string{"ops -> read_servers"}
		n.Restart(brokertest.Run(auth.JWT(), settings))
		_, err := tryLogin(t, n.Addr(), n.dialect, "", i.token(test.claims))
		wantError(t, err, test.want)
	}
}

func TestSessionsOutliveARestartButNotTheirRules(t *testing.T) {
	i := newIssuer(t)
	rules := func(grant string) brokertest.Option {
		settings := i.settings("ann -> ann")
		settings.Grants = []string{grant}
		return brokertest.Run(auth.JWT(), settings)
	}
	n := start(t, wire.V012, rules("* -> manage_streams"))
	n.createUser("ann", nil)
	mapped, granted, stored := n.login("", i.token(nil)), n.login("", i.token(jwt.MapClaims{"sub": "bob"})), n.login("ann", password)

	n.Restart(rules("* -> manage_streams"))
	must(t, mapped.rebind(n.Addr()))
	must(t, granted.rebind(n.Addr()))

	n.Restart(rules("* -> read_streams"))
	wantError(t, mapped.rebind(n.Addr()), wire.StatusUnauthenticated)
	wantError(t, granted.rebind(n.Addr()), wire.StatusUnauthenticated)
	must(t, stored.rebind(n.Addr()))
}

func TestMistakesInOutsideIdentity(t *testing.T) {
	const good = `auth "jwt" {
		issuer = "https://login.example.com"
		audiences = ["galgo"]
		`
	for _, test := range []struct{ block, want string }{
		{good + `users = ["* -> *", "CN=a,O=b->c"]`, ""},
		{good + `grants = ["* -> read_servers", "a b -> manage_topic on my shop/a/b"]`, ""},
		{good, "nobody could log in"},
		{good + `users = ["ann=bob"]`, `write "SUBJECT -> USER"`},
		{good + `users = ["a -> b -> c"]`, `write "SUBJECT -> USER"`},
		{good + `users = ["*@example.com -> bob"]`, "no patterns"},
		{good + `users = ["a -> b", "a -> c"]`, "an earlier rule"},
		{good + `grants = ["ops -> admin"]`, `"admin" is not a right`},
		{good + `grants = ["ops -> read_topic"]`, `"read_topic" is not a right`},
		{good + `grants = ["ops -> send_messages on"]`, "write the rights"},
		{good + `grants = ["ops -> on shop"]`, "write the rights"},
		{good + `grants = ["ops -> send_messages on shop/"]`, "write the rights"},
		{good + `grants = ["ops -> send_messages on /orders"]`, "write the rights"},
		{good + `grants = ["send_messages"]`, `write "GROUP`},
		{good + `grants = ["ops -> send_messages on shop/*"]`, "no patterns"},
		{good + `grants = ["ops -> manage_users on shop"]`, "no meaning"},
		{good + `grants = ["ops -> read_streams on shop/orders"]`, "no meaning"},
		{good + `jwks_url = "http://login.example.com/keys"`, "jwks_url: must be an https:// URL"},
		{good + `refresh_interval = "0s"`, "at least 1s"},
		{`auth "jwt" {`, "issuer: is required"},
		{`auth "jwt" {`, "audiences: is required"},
		{`auth "jwt" { issuer = "login.example.com"`, "issuer: must be an https:// URL"},
		{`auth "mtls" {`, ""},
		{`auth "mtls" { subject = "cn"`, "must be one of common_name,"},
		{`auth "mtls" { users = []`, "needs a rule"},
	} {
		file, end := filepath.Join(t.TempDir(), "galgo.hcl"), "}"
		if strings.Contains(test.block, "\n") {
			end = "\n}"
		}
		must(t, os.WriteFile(file, []byte(test.block+end), 0o600))
		_, err := config.Load(config.Sources{File: file}, auth.JWT(), auth.MTLS())
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s\ngot %v, want %q", test.block, err, test.want)
		}
	}
}
