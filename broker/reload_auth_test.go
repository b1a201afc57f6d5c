package broker_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// visit logs in by token, and returns the id of the user that a gate made of it.
func visit(t *testing.T, c *client.Client) (uint32, error) {
	me, err := c.Me(t.Context())
	return me.UserID, err
}

func (r *reloading) visitor() *client.Client { return r.client("transport.tcp", client.Token("any")) }

func (r *reloading) admits(user uint32) *client.Client {
	r.t.Helper()
	c := r.visitor()
	if got, err := visit(r.t, c); got != user || err != nil {
		r.t.Fatalf("logged in as %d, not %d: %v", got, user, err)
	}
	return c
}

func TestTheOrderOfAuthModulesCountsAndARemovedOnesSessionsEnd(t *testing.T) {
	one, two, door := gateOf("one", gateConfig{User: 1}), gateOf("two", gateConfig{User: 2}), tcpAt("", anyPort)
	r := startReloading(t, one, two, door)
	ofOne := r.admits(1)
	r.expect(wire.ReloadReport{Applied: []string{"the order of auth modules"}}, two, one, door)
	ofTwo := r.admits(2)
	connection := connectionOf(t, ofTwo)
	equal(t, "sessions", r.Status().Sessions, 2)

	r.expect(wire.ReloadReport{Stopped: []string{"auth.gate.one"}}, two, door)
	equal(t, "sessions", r.Status().Sessions, 1)
	if user, err := visit(t, ofOne); err == nil && user == 1 {
		t.Error("the removed module's user is still served")
	}
	equal(t, "the other's connection", connectionOf(t, ofTwo), connection)
}

func TestNoLoginFallsThroughARestartingModule(t *testing.T) {
	lenient, door := gateOf("lenient", gateConfig{User: 9}), tcpAt("", anyPort)
	r := startReloading(t, gateOf("strict", gateConfig{}), lenient, door)
	users := make(chan uint32)
	login := func(c *client.Client) {
		user, _ := visit(t, c)
		users <- user
	}
	// One login is inside the old module when that stops, and one comes while the new one starts.
	early, late, asked := r.visitor(), r.visitor(), make(chan struct{}, 2)
	r.hook(func(context.Context, *gateConfig) {
		go login(late)
		eventually(t, "the second client", func() bool { return r.Status().Connections == 2 })
	}, func(life context.Context, c *gateConfig) {
		if c.User == 0 {
			asked <- struct{}{}
			<-life.Done()
		}
	})
	go login(early)
	<-asked
	r.expect(wire.ReloadReport{Restarted: []string{"auth.gate.strict"}}, gateOf("strict", gateConfig{User: 1}), lenient, door)
	equal(t, "who they are", []uint32{<-users, <-users}, []uint32{1, 1})
}

func TestAnAuthModuleThatIsDownRefusesLoginsUntilAReloadMendsIt(t *testing.T) {
	rules := filepath.Join(t.TempDir(), "rules")
	save := func(text string) { equal(t, "saving", os.WriteFile(rules, []byte(text), 0o600), nil) }
	strict, lenient, door := gateOf("strict", gateConfig{User: 1, RulesFile: rules}), gateOf("lenient", gateConfig{User: 9}), tcpAt("", anyPort)
	restarted := wire.ReloadReport{Restarted: []string{"auth.gate.strict"}}
	save("first")
	r := startReloading(t, strict, lenient, door)
	r.expect(wire.ReloadReport{}, strict, lenient, door)
	save("second")
	r.expect(restarted, strict, lenient, door)

	r.fails([]string{"auth.gate.strict runs with its old settings again", "the transports were therefore left"},
		gateOf("strict", gateConfig{User: 2, RulesFile: rules + ".missing"}), lenient, door, tcpAt("public", anyPort))
	r.admits(1)

	equal(t, "removing", os.Remove(rules), nil)
	r.fails([]string{"auth.gate.strict is down until the next reload"}, strict, lenient, door)
	hasAll(t, r.module("auth.gate.strict").Problem, "down until the next reload")
	if user, err := visit(t, r.visitor()); !errors.Is(err, wire.StatusNotAccepted) {
		t.Errorf("logged in as %d: %v", user, err)
	}

	save("second")
	r.expect(restarted, strict, lenient, door)
	r.admits(1)
}
