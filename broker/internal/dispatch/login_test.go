package dispatch_test

import (
	"encoding/binary"
	"fmt"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func TestARefusedLoginLeavesTheConnectionUsable(t *testing.T) {
	b := brokertest.Start(t)
	inBothDialects(t, func(t *testing.T, dialect wire.Dialect) {
		p := peer.Dial(t, b.Dial, dialect)
		p.Do(wire.CommandPing, nil, nil)
		equal(t, "a wrong password", p.TryLogin(brokertest.Username, "wrong").Eviction, wire.EvictBadPassword)
		equal(t, "an unknown user", p.TryLogin("nobody", "wrong").Eviction, wire.EvictBadPassword)
		equal(t, "an unknown token", p.TryLogin("", "token").Eviction, wire.EvictBadToken)
		equal(t, "a legacy login", p.Call(wire.CommandLegacyLogin, nil).Eviction, wire.EvictMalformedLogin)
		login := p.Encode(&wire.Login{SDK: peer.SDK, Username: brokertest.Username, Secret: brokertest.Password})
		equal(t, "half a login", p.Exchange(peer.Assemble(p.Header(wire.CommandLogin), login[:9])).Eviction, wire.EvictMalformedLogin)
		for _, version := range []uint32{10 << 10, 11<<10 | 1, 12<<10 | 1, 12<<10 | 3} {
			binary.LittleEndian.PutUint32(login, version)
			equal(t, "another version", p.Exchange(peer.Assemble(p.Header(wire.CommandLogin), login)).Eviction, wire.EvictBadVersion)
		}

		p.Login(brokertest.Username, brokertest.Password).Do(wire.CommandListStreams, nil, nil)
		p.Do(wire.CommandLogout, nil, nil)
		p.Expect(wire.StatusUnauthenticated, wire.CommandListStreams, nil)
		p.Do(wire.CommandLogout, nil, nil)
	})
}

func TestASecondLoginSwitchesTheUser(t *testing.T) {
	b := brokertest.Start(t)
	u := root(t, b, wire.V011)
	u.Do(wire.CommandCreateUser, &wire.CreateUser{Name: "weak", Password: "secret", Status: wire.UserActive}, nil)
	u.Login("weak", "secret")
	u.Expect(wire.StatusUnauthorized, wire.CommandCreateStream, &wire.CreateStream{Name: "s"})
	equal(t, "sessions", b.Status().Sessions, 1)
}

func TestBindNeedsTheSessionsSecret(t *testing.T) {
	b := brokertest.Start(t)
	u := root(t, b, wire.V012)
	first := u.Session
	equal(t, "a repeated login's session", u.Login(brokertest.Username, brokertest.Password).Session, first)
	equal(t, "a bind", u.Rebind(), wire.StatusOK)
	b.Restart()
	equal(t, "a bind after a restart", u.Rebind(), wire.StatusOK)

	u.Secret[0]++
	equal(t, "another secret", u.Rebind(), wire.StatusUnauthenticated)
	u.Expect(wire.StatusUnauthenticated, wire.CommandListStreams, nil)
	equal(t, "a login with another secret", u.TryLogin(brokertest.Username, brokertest.Password).Eviction, wire.EvictSessionFailure)
	u.Secret[0]--
	u.Session--
	equal(t, "another session number", u.Rebind(), wire.StatusWrongSession)
	u.Session = 0
	equal(t, "asking for the number", u.Rebind(), wire.StatusOK)

	u.Session = first
	u.Do(wire.CommandLogout, nil, nil)
	equal(t, "a bind after the logout", u.Rebind(), wire.StatusUnauthenticated)
}

func TestOnlySilentSessionsThatMatterExpire(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		pinging := root(t, b, wire.V012).withTopic(1).withGroup()
		silent, idle, member := root(t, b, wire.V012), root(t, b, wire.V011), root(t, b, wire.V011)
		member.Do(wire.CommandJoinGroup, &theGroup, nil)
		pass(35*time.Second, pinging)
		equal(t, "sessions within the lease", b.Status().Sessions, 4)
		pass(4*time.Second, pinging)
		equal(t, "sessions after it", b.Status().Sessions, 2)

		silent.Expect(wire.StatusUnauthenticated, wire.CommandPing, nil)
		equal(t, "a bind", silent.Rebind(), wire.StatusUnauthenticated)
		equal(t, "the member's next request", member.Call(wire.CommandPing, nil).Eviction, wire.EvictSilent)
		member.Login(brokertest.Username, brokertest.Password)
		idle.Do(wire.CommandListStreams, nil, nil)
	})
}

func TestAnOldStyleSessionEndsWithItsConnection(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		root(t, b, wire.V011).Conn.Close()
		root(t, b, wire.V012).Conn.Close()
		pass(0)
		equal(t, "sessions", b.Status().Sessions, 1)
	})
}

func TestTheCatalogsPositionNeverGoesBack(t *testing.T) {
	b := brokertest.Start(t)
	var last uint64
	for range 3 {
		u := root(t, b, wire.V012)
		if u.Session <= last {
			t.Fatalf("session %d came after position %d", u.Session, last)
		}
		last = u.Expect(wire.StatusOK, wire.CommandLogout, nil).Commit
		b.Restart()
	}
	u := root(t, b, wire.V012)
	u.Fence.MetadataOp = u.Session + 100
	u.Expect(wire.StatusNotAccepted, wire.CommandGetTopic, &theTopic)
}

func TestAThousandClientsLogInAtOnceBesideAGuesser(t *testing.T) {
	onFakeClock(t, func(t *testing.T, b *brokertest.Broker) {
		guesser := peer.Dial(t, b.Dial, wire.V011)
		guess := func(n int) time.Duration {
			began := time.Now()
			if guesser.Redial(); guesser.TryLogin(brokertest.Username, fmt.Sprint("guess-", n)).Outcome == wire.StatusOK {
				t.Fatal("a wrong password logged in")
			}
			return time.Since(began)
		}
		equal(t, "the first guess's wait", guess(0), 0)
		for n := range 11 {
			guess(n)
		}
		equal(t, "a later one's", guess(99), time.Second)

		began := time.Now()
		var clients []*peer.Peer
		for i := range 1000 {
			p := peer.Dial(t, b.Dial, []wire.Dialect{wire.V011, wire.V012}[i%2])
			p.Post(p.Frame(wire.CommandLogin, &wire.Login{SDK: peer.SDK, BindSecret: p.Secret, Username: brokertest.Username, Secret: brokertest.Password}))
			clients = append(clients, p)
		}
		for _, p := range clients {
			if reply := p.Next(); reply.Outcome != wire.StatusOK || reply.Closed {
				t.Fatalf("a login got %+v", reply)
			}
		}
		equal(t, "the wait of them all", time.Since(began), time.Second)
		equal(t, "the throttle was counted", limitsHit(b, "wrong_passwords") > 0, true)
	})
}
