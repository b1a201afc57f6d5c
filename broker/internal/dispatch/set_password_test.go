package dispatch_test

import (
	"errors"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestNobodySetsOrTestsAStrongerUsersPassword(t *testing.T) {
	b := brokertest.Start(t)
	admin, tested := withTested(t, b, wire.V012)
	admin.permit(&wire.Permissions{Global: wire.ManageUsers | wire.ReadStreams})
	for name, rights := range map[string]wire.Rights{"weaker": wire.PollMessages, "stronger": wire.SendMessages} {
		admin.Do(wire.CommandCreateUser, &wire.CreateUser{Name: name, Password: "secret", Status: wire.UserActive, Permissions: &wire.Permissions{Global: rights}}, nil)
	}
	for _, name := range []string{"stronger", brokertest.Username} {
		tested.Expect(wire.StatusUnauthorized, wire.CommandSetPassword, &wire.SetPassword{User: name, Password: "mine", DryRun: true})
	}
	admin.Expect(wire.StatusCannotModifyRoot, wire.CommandSetPassword, &wire.SetPassword{User: brokertest.Username, Password: "mine"})
	tested.Expect(wire.StatusInvalidPassword, wire.CommandSetPassword, &wire.SetPassword{User: "weaker", Password: "x"})
	misspelt := peer.Assemble(tested.Header(wire.CommandSetPassword), []byte(`{"user":"weaker","password":"mine","dryrun":true}`))
	equal(t, "a misspelt member", tested.Exchange(misspelt).Status, wire.StatusInvalidCommand)

	weaker := b.Client(client.Credentials("weaker", "secret"))
	differs := func(password string, dryRun bool) bool {
		var reply wire.PasswordSet
		tested.Do(wire.CommandSetPassword, &wire.SetPassword{User: "weaker", Password: password, DryRun: dryRun}, &reply)
		return reply.Differed
	}
	equal(t, "logging in", weaker.Ping(t.Context()), nil)
	sessions := b.Status().Sessions
	equal(t, "differing", []bool{differs("mine", true), differs("secret", false)}, []bool{true, false})
	equal(t, "sessions", b.Status().Sessions, sessions)
	equal(t, "differing", []bool{differs("mine", false), differs("mine", true)}, []bool{true, false})
	if err := weaker.Ping(t.Context()); !errors.Is(err, wire.StatusInvalidCredentials) {
		t.Errorf("the old password's session: %v", err)
	}
}
