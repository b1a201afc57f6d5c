package host_test

import (
	"testing"
	"time"

	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// ticket returns one, and how long after the epoch it expires.
func (r *rig) ticket(credential module.Credential, lifetime time.Duration) (module.Credential, time.Duration) {
	r.t.Helper()
	secret, expires, err := r.open(credential).Ticket(r.t.Context(), lifetime)
	must(r.t, err)
	return module.Credential{Kind: module.CredentialTicket, Secret: secret}, expires.Sub(epoch)
}

func TestATicketSurvivesARestartAndSilenceUntilItExpires(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.createUser("ann")
		ticket, expires := r.ticket(blocksUser, 2*time.Minute)
		equal(t, "the expiry", expires, 2*time.Minute)
		r.Restart()
		passUntil(expires - time.Second)
		equal(t, "the holder", r.open(ticket).Principal().Name, "ann")
		p := r.enter(ticket)

		wrong := []byte(ticket.Secret)
		if wrong[40] = 'A'; ticket.Secret[40] == 'A' {
			wrong[40] = 'B'
		}
		for _, secret := range []module.Secret{"", "short", module.Secret(wrong), ticket.Secret + "A"} {
			r.wantRefused(module.Credential{Kind: module.CredentialTicket, Secret: secret})
		}
		equal(t, "as a token", peer.Dial(t, r.Dial, wire.V012).TryLogin("", string(ticket.Secret)).Outcome, wire.StatusInvalidToken)

		passUntil(expires)
		r.wantRefused(ticket)
		passUntil(expires + time.Second)
		wantEnded(p)
	})
}

func TestRevokingATicketEndsItsLoginsAndNoOthers(t *testing.T) {
	r := start(t)
	r.createUser("ann")
	revoked, _ := r.ticket(blocksUser, time.Hour)
	kept, _ := r.ticket(blocksUser, time.Hour)
	first, second, other := r.enter(revoked), r.enter(revoked), r.enter(kept)
	must(t, r.open(blocksUser).RevokeTicket(t.Context()))
	wantOpen(first)

	session := r.open(revoked)
	must(t, session.RevokeTicket(t.Context()))
	wantEnded(first)
	wantEnded(second)
	wantOpen(other)
	_, _, err := session.Ticket(t.Context(), time.Hour)
	wantError(t, err, module.ErrBadCredential)

	r.Restart()
	r.wantRefused(revoked)
	other = r.enter(kept)
	r.deleteUser("ann")
	r.createUser("ann")
	wantEnded(other)
	r.wantRefused(kept)
}

func TestRenewalNeverOutlastsAnOutsideToken(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.createUser("ann")
		for _, test := range []struct {
			credential module.Credential
			want       time.Duration
		}{{token("10m"), 10 * time.Minute}, {token("10m as ann"), 10 * time.Minute}, {blocksUser, time.Hour}} {
			ticket, _ := r.ticket(test.credential, time.Minute)
			for range 3 {
				var expires time.Duration
				ticket, expires = r.ticket(ticket, time.Hour)
				equal(t, "a renewed ticket's expiry", expires, test.want)
			}
		}
	})
}

func TestAUsersTicketsAreBounded(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		others, _ := r.ticket(token("2h"), time.Hour)
		tickets := make([]module.Credential, 1024)
		for i := range tickets {
			tickets[i], _ = r.ticket(token("1h"), time.Hour)
		}
		p := r.enter(tickets[0])
		r.ticket(token("1h"), time.Hour)
		r.wantRefused(tickets[0])
		wantEnded(p)
		r.open(tickets[1])
		r.open(others)
	})
}
