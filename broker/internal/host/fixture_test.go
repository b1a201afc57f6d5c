package host_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type noSettings struct{}

func (*noSettings) Validate() error { return nil }

// probe is a module that hands its host to the test.
type probe struct {
	module.Host
	onStart, onStop func() error
}

func (p *probe) Start(context.Context) error { return call(p.onStart) }
func (p *probe) Stop(context.Context) error  { return call(p.onStop) }

func call(hook func() error) error {
	if hook == nil {
		return nil
	}
	return hook()
}

// Authenticate takes "LIFETIME" for an outsider, and "LIFETIME as USER" for a
// stored user. With a last "!" that may be root.
func (p *probe) Authenticate(_ context.Context, credential module.Credential) (module.Principal, error) {
	text, mayBeRoot := strings.CutSuffix(string(credential.Secret), "!")
	text, user, _ := strings.Cut(text, " as ")
	lifetime, err := time.ParseDuration(text)
	if credential.Kind != module.CredentialToken || err != nil {
		return module.Principal{}, module.ErrNotMine
	}
	return module.Principal{
		UserID: 77, Name: text, Grants: []module.Grant{{Rights: wire.ManageUsers}},
		ExpiresAt: epoch.Add(lifetime), ActAs: user, MayBeRoot: mayBeRoot,
	}, nil
}

// epoch is when the fake clock starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func (p *probe) asTransport(name string) module.Factory {
	return module.NewTransport(name, "A probe.", func() *noSettings { return new(noSettings) }, func(host module.Host, _ *noSettings) (module.Module, error) {
		p.Host = host
		return p, nil
	})
}

func (p *probe) asAuth(name string) module.Factory {
	return module.NewAuth(name, "A probe.", func() *noSettings { return new(noSettings) }, func(host module.Host, _ *noSettings) (module.Authenticator, error) {
		p.Host = host
		return p, nil
	})
}

// rig is a real broker with a transport, whose `user` is ann, and an auth module.
type rig struct {
	*brokertest.Broker
	t               *testing.T
	transport, auth probe
}

func start(t *testing.T) *rig {
	r := &rig{t: t}
	r.Broker = brokertest.Start(t, brokertest.InMemory(),
		brokertest.Run(r.auth.asAuth("probe"), nil), brokertest.Run(r.transport.asTransport("probe"), nil),
		brokertest.Configure(func(c *config.Config) { c.Modules[len(c.Modules)-1].User, c.Logger = "ann", hclog.NewNullLogger() }))
	return r
}

func onFakeClock(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, start(t)) })
}

// passUntil steps the fake clock to a time after the epoch, while some peers
// keep their sessions alive.
func passUntil(d time.Duration, alive ...*peer.Peer) {
	for time.Since(epoch) < d {
		time.Sleep(min(time.Until(epoch.Add(d)), 10*time.Second))
		for _, p := range alive {
			p.Call(wire.CommandPing, nil)
		}
	}
	synctest.Wait()
}

func (r *rig) root() *peer.Peer {
	return peer.Dial(r.t, r.Dial, wire.V012).Login(brokertest.Username, brokertest.Password)
}

func (r *rig) createUser(name string) (created wire.UserDetails) {
	r.root().Do(wire.CommandCreateUser, &wire.CreateUser{Name: name, Password: "secret", Status: wire.UserActive}, &created)
	return created
}

func (r *rig) deleteUser(name string) {
	r.root().Do(wire.CommandDeleteUser, &wire.UserRef{User: wire.Identifier{Name: name}}, nil)
}

func token(text string) module.Credential {
	return module.Credential{Kind: module.CredentialToken, Secret: module.Secret(text)}
}

func (r *rig) open(credential module.Credential) module.Session {
	r.t.Helper()
	session, err := r.transport.OpenSession(r.t.Context(), credential)
	must(r.t, err)
	r.t.Cleanup(func() { session.Close() })
	return session
}

func (r *rig) wantRefused(credential module.Credential) {
	r.t.Helper()
	_, err := r.transport.OpenSession(r.t.Context(), credential)
	wantError(r.t, err, module.ErrBadCredential)
}

// enter logs in through a module's session, which ignores what the login says.
func (r *rig) enter(credential module.Credential) *peer.Peer {
	r.t.Helper()
	return peer.Dial(r.t, r.open(credential).Dial, wire.V012).Login(brokertest.Username, "ignored")
}

func wantOpen(p *peer.Peer) {
	p.T.Helper()
	p.Do(wire.CommandGetMe, nil, nil)
}

func wantEnded(p *peer.Peer) {
	p.T.Helper()
	p.Expect(wire.StatusUnauthenticated, wire.CommandGetMe, nil)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
