package host_test

import (
	"slices"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var blocksUser = module.Credential{}

func TestASessionOfTheBlocksUser(t *testing.T) {
	r := start(t)
	r.wantRefused(blocksUser)
	ann := r.createUser("ann")
	session := r.open(blocksUser)
	equal(t, "the user", session.Principal().UserID, ann.ID)
	p := peer.Dial(t, session.Dial, wire.V012).Login(brokertest.Username, brokertest.Password)
	p.Expect(wire.StatusUnauthorized, wire.CommandListUsers, nil)

	r.wantRefused(module.Credential{Kind: module.CredentialOperator, Username: brokertest.Username})
	r.wantRefused(module.Credential{Kind: module.CredentialPassword, Username: "ann", Secret: "wrong"})
	_, err := r.auth.OpenSession(t.Context(), blocksUser)
	wantError(t, err, module.ErrBadCredential)

	r.deleteUser("ann")
	wantEnded(p)
	equal(t, "a later login", peer.Dial(t, session.Dial, wire.V012).TryLogin("ann", "secret").Outcome, wire.StatusInvalidCredentials)

	must(t, session.Close())
	equal(t, "its stream is closed", p.Next().Closed, true)
	if _, err := session.Dial(t.Context(), ""); err == nil {
		t.Error("a closed session dialled")
	}
}

func TestAnExpiryEndsEvenABusySession(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.createUser("ann")
		outsider, ann := r.enter(token("1m")), r.enter(token("1m as ann"))
		equal(t, "the expiry", r.open(token("1m as ann")).Principal().ExpiresAt.Sub(epoch), time.Minute)
		passUntil(time.Minute-time.Second, outsider, ann)
		wantOpen(outsider)
		wantOpen(ann)
		passUntil(time.Minute+time.Second, outsider, ann)
		wantEnded(outsider)
		wantEnded(ann)
		r.wantRefused(token("1m"))
		r.wantRefused(token("1m as ann"))
	})
}

func TestActAs(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.wantRefused(token("1h as ann"))
		r.wantRefused(token("1h as galgo"))
		equal(t, "root, by leave", r.open(token("1h as galgo!")).Principal().Name, "galgo")

		r.createUser("ann")
		p := r.enter(token("1h as ann"))
		p.Expect(wire.StatusUnauthorized, wire.CommandListUsers, nil) // the voucher's own grants do not count
		r.root().Do(wire.CommandUpdatePermissions, &wire.UpdatePermissions{
			UserRef: wire.UserRef{User: wire.Identifier{Name: "ann"}}, Permissions: &wire.Permissions{Global: wire.ReadUsers},
		}, nil)
		p.Do(wire.CommandListUsers, nil, nil)
		r.deleteUser("ann")
		wantEnded(p)
	})
}

func TestWhatAModuleVouchedForEndsAtItsWordOrWithIt(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"RevokeAll": func(r *rig) {
			_, err := r.auth.State().Commit(r.t.Context(), module.Change{RevokeAll: true})
			must(r.t, err)
		},
		"removed": func(r *rig) {
			r.Restart(brokertest.Configure(func(c *config.Config) {
				c.Modules = slices.DeleteFunc(c.Modules, func(m config.Module) bool { return m.ID() == "auth.probe" })
			}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T, r *rig) {
				r.createUser("ann")
				login := func(name, secret string) *peer.Peer { return peer.Dial(t, r.Dial, wire.V012).Login(name, secret) }
				outsider, vouched, stored := login("", "1h"), login("", "1h as ann"), login("ann", "secret")
				first, _ := r.ticket(token("1h as ann"), time.Hour)
				renewed, _ := r.ticket(first, time.Hour)
				r.Restart()
				end(r)
				equal(t, "an outsider", outsider.Rebind(), wire.StatusUnauthenticated)
				equal(t, "a user by its word", vouched.Rebind(), wire.StatusUnauthenticated)
				equal(t, "the same user by password", stored.Rebind(), wire.StatusOK)
				r.wantRefused(renewed)
			})
		})
	}
}

func TestOutsidersWithOneIDAreToldApartByName(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		login := func(secret string) *peer.Peer { return peer.Dial(t, r.Dial, wire.V011).Login("", secret) }
		main := login("1h")
		ticket := &wire.Ticket{Client: main.Client, Session: main.Session}
		login("1h").Do(wire.CommandAttach, ticket, nil)
		login("2h").Expect(wire.StatusUnauthenticated, wire.CommandAttach, ticket)
	})
}

func TestGrantNamesWhatExistsNow(t *testing.T) {
	r := start(t)
	root := r.Client()
	grantOn := func(stream, topic string, want error) module.Grant {
		grant, err := r.auth.Grant(t.Context(), stream, topic, wire.PollMessages)
		wantError(t, err, want)
		return grant
	}
	var grants []module.Grant
	for range 2 {
		grantOn("shop", "", wire.StatusStreamNotFound)
		_, err := root.CreateStream(t.Context(), "shop")
		must(t, err)
		grantOn("", "", wire.StatusStreamNotFound)
		grantOn("shop", "orders", wire.StatusTopicNotFound)
		_, err = root.CreateTopic(t.Context(), "shop", "orders", 1, nil)
		must(t, err)
		grant := grantOn("shop", "orders", nil)
		equal(t, "on the stream", grantOn("shop", "", nil), module.Grant{Stream: grant.Stream, Rights: wire.PollMessages})
		grants = append(grants, grant)
		must(t, root.DeleteStream(t.Context(), "shop"))
	}
	if grants[0].Stream == grants[1].Stream || grants[0].Topic == grants[1].Topic {
		t.Errorf("a grant would pass to a namesake: %+v", grants)
	}
}
