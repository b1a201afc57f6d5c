package sessions

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/sdk/module"
)

// door is a throttle before a module that knows only the password "right".
type door struct {
	*Throttle
	t      *testing.T
	checks atomic.Int64
}

func atADoor(t *testing.T, test func(*testing.T, *door)) {
	synctest.Test(t, func(t *testing.T) { test(t, &door{Throttle: NewThrottle(metrics.New()), t: t}) })
}

func (d *door) try(address, name, password string) (time.Duration, error) {
	began, remote := time.Now(), net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address))
	err := d.guard(d.t.Context(), module.Credential{Kind: module.CredentialPassword, Username: name, Secret: module.Secret(password), Remote: remote}, func() error {
		if d.checks.Add(1); password != "right" {
			return module.ErrBadCredential
		}
		return nil
	})
	return time.Since(began), err
}

func (d *door) wantIn(after time.Duration, address, name string) {
	d.t.Helper()
	if took, err := d.try(address, name, "right"); err != nil || took != after {
		d.t.Errorf("%s at %s: got %v after %v, want a login after %v", name, address, err, took, after)
	}
}

func TestWrongPasswordsSlowOnlyTheirNameAtTheirAddressAndOnlyForAWhile(t *testing.T) {
	atADoor(t, func(_ *testing.T, d *door) {
		for range wrongForName + 1 {
			_, _ = d.try("[2001:db8::1]:1", "alice", "wrong")
		}
		d.wantIn(0, "[2001:db8::1]:2", "bob")
		d.wantIn(0, "[2001:db8:1::1]:1", "alice")
		d.wantIn(slowLogin, "[2001:db8::2]:2", "alice")
		time.Sleep(forgiveAfter)
		d.wantIn(0, "[2001:db8::1]:1", "alice")
	})
}

func TestGuessesAtManyNamesSlowTheirAddress(t *testing.T) {
	atADoor(t, func(_ *testing.T, d *door) {
		for n := range wrongForAddress + 1 {
			_, _ = d.try("192.0.2.1:1", fmt.Sprint(n), "wrong")
		}
		d.wantIn(slowLogin, "[::ffff:192.0.2.1]:1", "bob")
		d.wantIn(0, "192.0.2.2:1", "bob")
	})
}

func TestManyConnectionsGetOneGuessASecondAndLockNobodyOut(t *testing.T) {
	atADoor(t, func(t *testing.T, d *door) {
		const address, seconds = "192.0.2.1:1", 20
		d.wantIn(0, address, "alice")
		for range wrongForName + 1 {
			_, _ = d.try(address, "alice", "wrong")
		}
		d.checks.Store(0)
		var guessers sync.WaitGroup
		for guesser := range 50 {
			guessers.Go(func() {
				for n := range seconds {
					if took, err := d.try(address, "alice", fmt.Sprint(guesser, n)); took != slowLogin || !errors.Is(err, errThrottled) && !errors.Is(err, module.ErrBadCredential) {
						t.Errorf("a guess got %v after %v", err, took)
					}
				}
			})
		}
		time.Sleep(slowLogin * 5 / 2)
		d.wantIn(slowLogin, address, "alice")
		guessers.Wait()
		if guesses := d.checks.Load() - 1; guesses != seconds {
			t.Errorf("%d guesses were checked in %d s", guesses, seconds)
		}
	})
}
