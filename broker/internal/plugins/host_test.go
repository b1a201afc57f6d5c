package plugins_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/broker/internal/plugins"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/plugins/auth"
	httpapi "github.com/galgo-mq/galgo/plugins/transport-http"
	quic "github.com/galgo-mq/galgo/plugins/transport-quic"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/listen/tlstest"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// prober is a transport that uses the whole host in its Start, and fails if that misbehaves.
func prober() module.Factory {
	return module.NewTransport("prober", "Tries its host.", func() *proberConfig { return &proberConfig{} },
		func(host module.Host, settings *proberConfig) (module.Module, error) {
			return &probe{Host: host, key: settings.Key}, nil
		})
}

type proberConfig struct {
	Key module.Secret `setting:"key" help:"Must be binaryKey."`
}

const binaryKey = "\xff\x00key"

func (*proberConfig) Validate() error { return nil }

type probe struct {
	module.Host
	key      module.Secret
	failures []error
}

func (p *probe) want(what string, holds bool, err error) {
	if !holds {
		p.failures = append(p.failures, fmt.Errorf("%s went wrong; its error is: %w", what, err))
	}
}

func (p *probe) Start(ctx context.Context) error {
	p.want("a binary setting", p.key == binaryKey, nil)
	dir, err := p.Dir()
	p.want("Dir", strings.HasSuffix(dir, "transport.prober") && os.WriteFile(dir+"/file", nil, 0o600) == nil, err)
	reasons, err := p.NotReady(ctx)
	p.want("NotReady", slices.Equal(reasons, []string{"transport.prober is starting"}), err)
	_, err = p.Grant(ctx, "missing", "", wire.SendMessages)
	p.want("Grant", errors.Is(err, wire.StatusStreamNotFound), err)
	_, err = p.Metrics().Gauge("Not a name", "")
	p.want("a bad metric", err != nil, nil)
	p.tryState(ctx)
	p.trySessions(ctx)
	p.ReportHealth(errors.New("probed"))
	return errors.Join(p.failures...)
}

func (p *probe) tryState(ctx context.Context) {
	changed := p.State().Watch(ctx)
	change := module.Change{Put: []module.Entry{{Key: "a/1", Value: []byte{0xff}}}}
	version, err := p.State().Commit(ctx, change)
	p.want("Commit", version > 0, err)
	select {
	case <-changed:
	case <-time.After(patience / 2):
		p.want("Watch", false, nil)
	}
	_, err = p.State().Commit(ctx, change)
	p.want("a stale Commit", errors.Is(err, module.ErrConflict), err)
	_, err = p.State().Commit(ctx, module.Change{Put: []module.Entry{{Key: "large", Value: make([]byte, 5<<20)}}})
	p.want("a large Commit", errors.Is(err, module.ErrStateFull), err)
	entry, err := p.State().Get(ctx, "a/1")
	p.want("Get", entry.Version == version && string(entry.Value) == "\xff", err)
	entries, err := p.State().List(ctx, "a/")
	p.want("List", len(entries) == 1 && entries[0].Key == "a/1", err)
}

func (p *probe) trySessions(ctx context.Context) {
	_, err := p.OpenSession(ctx, module.Credential{Kind: module.CredentialOperator, Username: brokertest.Username})
	p.want("naming one's own user", errors.Is(err, module.ErrBadCredential), err)
	_, err = p.OpenSession(ctx, module.Credential{Kind: module.CredentialPassword, Username: "\xff", Secret: "\xff"})
	p.want("a wrong password", errors.Is(err, module.ErrBadCredential), err)
	session, err := p.OpenSession(ctx, module.Credential{})
	if p.want("the block's user", err == nil && session.Principal().Name == brokertest.Username, err); err != nil {
		return
	}
	c, _ := client.New(client.Dialer(session.Dial), client.Token("unused"))
	defer c.Close()
	_, err = c.CreateStream(ctx, "probed")
	p.want("a request in a session", err == nil, err)
	grant, err := p.Grant(ctx, "probed", "", wire.SendMessages)
	p.want("Grant", grant.Stream != 0 && grant.Rights == wire.SendMessages, err)

	secret, expires, err := session.Ticket(ctx, time.Hour)
	p.want("Ticket", time.Until(expires) > time.Minute, err)
	ticket := module.Credential{Kind: module.CredentialTicket, Secret: secret}
	second, err := p.OpenSession(ctx, ticket)
	p.want("showing a ticket", err == nil && second.RevokeTicket(ctx) == nil && second.Close() == nil, err)
	_, err = p.OpenSession(ctx, ticket)
	p.want("a revoked ticket", errors.Is(err, module.ErrBadCredential), err)

	stream, err := session.Dial(ctx, "")
	if p.want("Dial", err == nil && session.Close() == nil, err); err == nil {
		_, _ = io.Copy(io.Discard, stream) // Close ends it
	}
	_, err = session.Dial(ctx, "")
	p.want("Dial after Close", err != nil, nil)
}

func (*probe) Stop(context.Context) error { return nil }

func TestTheHostIsTheSameInBothHomes(t *testing.T) {
	for _, home := range []*config.Plugin{nil, {}} {
		block := config.Module{Kind: module.KindTransport, Name: "prober", User: brokertest.Username, Settings: &proberConfig{binaryKey}, Plugin: home}
		status := start(t, block, brokertest.WithModules(prober())).module("transport.prober")
		if status.Problem != "probed" || (status.Process != nil) != (home != nil) {
			t.Errorf("its status is %+v", status)
		}
	}
}

var allInChildren = brokertest.Configure(func(c *config.Config) {
	for i := 1; i < len(c.Modules); i++ { // the first is the test's own way in
		c.Modules[i].Plugin = &config.Plugin{}
	}
})

func TestUsersAreManagedInAChild(t *testing.T) {
	b, ctx := brokertest.Start(t, allInChildren), t.Context()
	root := b.Client()
	ann, err := root.CreateUser(ctx, wire.CreateUser{Name: "ann", Password: "first-secret"})
	must(t, err)
	if _, err := root.User(ctx, "nobody"); !errors.Is(err, wire.StatusNotFound) {
		t.Errorf("asking for a missing user: %v", err)
	}
	hers := b.Client(client.Credentials("ann", "first-secret"))
	if _, err := hers.Users(ctx); !errors.Is(err, wire.StatusUnauthorized) {
		t.Errorf("a user without rights listed the users: %v", err)
	}
	must(t, root.SetPermissions(ctx, "ann", &wire.Permissions{Global: wire.ReadUsers}))
	must(t, root.RenameUser(ctx, "ann", "anna"))
	if users, err := hers.Users(ctx); err != nil || len(users) != 2 || users[1].Name != "anna" || users[1].CreatedAt != ann.CreatedAt {
		t.Errorf("her open session lists %+v, %v", users, err)
	}
	must(t, hers.ChangePassword(ctx, "anna", "first-secret", "second-secret"))
	token, err := hers.CreateToken(ctx, "laptop", time.Hour)
	must(t, err)
	if me, err := b.Client(client.Token(token)).Me(ctx); err != nil || me.UserID != ann.ID {
		t.Errorf("her token logs in as %+v, %v", me, err)
	}
	if tokens, err := hers.Tokens(ctx); err != nil || len(tokens) != 1 || tokens[0].Name != "laptop" {
		t.Errorf("her tokens are %+v, %v", tokens, err)
	}
	must(t, hers.DeleteToken(ctx, "laptop"))
	if differed, err := root.SetPassword(ctx, wire.SetPassword{User: "anna", Password: "third-secret"}); err != nil || !differed {
		t.Errorf("setting her password: %v, %v", differed, err)
	}

	// Without its receipt, a repeated deletion would find no user.
	p := peer.Dial(t, b.Dial, wire.V012).Login(brokertest.Username, brokertest.Password)
	deletion := p.Frame(wire.CommandDeleteUser, &wire.UserRef{User: wire.Identifier{Name: "anna"}})
	first := p.Exchange(deletion)
	_, err = root.CreateUser(ctx, wire.CreateUser{Name: "anna", Password: "another-secret"})
	must(t, err)
	if again := p.Exchange(deletion); first.Outcome != wire.StatusOK || again.Outcome != wire.StatusOK {
		t.Errorf("a deletion got %v, and its repeat %v", first.Outcome, again.Outcome)
	}
	_, err = root.User(ctx, "anna")
	must(t, err)
}

func TestCertificatesAndAddressesCross(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server, ann := authority.Issue(t, "server"), authority.Issue(t, "ann")
	secured := &listen.TLS{CertFile: server.CertFile, KeyFile: server.KeyFile, ClientCAFile: authority.File}
	b := brokertest.Start(t,
		brokertest.Run(tcp.Factory(), &tcp.Config{Listen: anyPort, TLS: secured}), brokertest.Run(quic.Factory(), &quic.Config{Listen: anyPort, TLS: secured}),
		brokertest.Run(auth.MTLS(), &auth.MTLSConfig{Subject: "common_name", Users: []string{"ann -> " + brokertest.Username}}), allInChildren)
	for _, seed := range []string{"tls://" + b.AddrOf("transport.tcp"), "quic://" + b.AddrOf("transport.quic")} {
		c, err := client.New(client.Seeds(seed), client.Transports(quic.Client()), client.CAFile(authority.File), client.Certificate(ann.CertFile, ann.KeyFile))
		must(t, err)
		if me, err := c.Me(t.Context()); err != nil || !strings.HasPrefix(me.Address, "127.0.0.1:") {
			t.Errorf("by %s, the broker sees %+v, %v", seed, me, err)
		}
		must(t, c.Close())
	}
}

func TestANodeWithAPluginDownIsStillReady(t *testing.T) {
	plugins.SetLimits(t, func(l *plugins.Limits) { l.MinPause = time.Hour })
	n := start(t, moodyBlock(t, nil), brokertest.Run(brokertest.InChild(t, httpapi.Factory()), webSettings()))
	defer http.DefaultClient.CloseIdleConnections()
	login := func() int {
		body := fmt.Sprintf(`{"username":%q,"password":%q}`, brokertest.Username, brokertest.Password)
		reply, err := http.Post("http://"+n.AddrOf("transport.http")+"/users/login", "application/json", strings.NewReader(body))
		must(t, err)
		must(t, reply.Body.Close())
		return reply.StatusCode
	}
	before := login()
	must(t, syscall.Kill(n.module("auth.moody").Process.PID, syscall.SIGKILL))
	n.awaitLog("the module is down")
	ready, err := http.Get("http://" + n.AddrOf("transport.http") + "/readyz")
	must(t, err)
	must(t, ready.Body.Close())
	if after := login(); before != http.StatusOK || after != http.StatusServiceUnavailable || ready.StatusCode != http.StatusOK {
		t.Errorf("a login got %d before and %d after, and /readyz %d", before, after, ready.StatusCode)
	}
}
