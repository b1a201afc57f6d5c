package auth

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// gatedVerifier's hashes end only once its gate is closed.
type gatedVerifier struct {
	*verifier
	gate             chan struct{}
	hashes, releases atomic.Int64
}

func newGatedVerifier(t *testing.T) *gatedVerifier {
	v := &gatedVerifier{verifier: newVerifier(), gate: make(chan struct{})}
	v.matches = func(_ passwordHash, password module.Secret) bool {
		v.hashes.Add(1)
		<-v.gate
		return password == "right"
	}
	v.release = func() { v.releases.Add(1) }
	t.Cleanup(v.close)
	return v
}

// login returns when the login has ended or is waiting.
func (v *gatedVerifier) login(ctx context.Context, password string) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		matched, err := v.verify(ctx, "galgo", decoyHash(), module.Secret(password))
		if err == nil && !matched {
			err = module.ErrBadCredential
		}
		outcome <- err
	}()
	synctest.Wait()
	return outcome
}

func wantOutcome(t *testing.T, outcome <-chan error, want error) {
	t.Helper()
	if err := <-outcome; !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func wantCount(t *testing.T, what string, count *atomic.Int64, want int) {
	t.Helper()
	synctest.Wait()
	if got := count.Load(); got != int64(want) {
		t.Errorf("%d %s, want %d", got, what, want)
	}
}

func TestIdenticalLoginsShareAHash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newGatedVerifier(t)
		impatient, leave := context.WithCancel(t.Context())
		first := v.login(impatient, "right")
		var others []<-chan error
		for range 2 * maxQueuedHashes {
			others = append(others, v.login(t.Context(), "right"))
		}
		leave()
		wantOutcome(t, first, context.Canceled)
		close(v.gate)
		for _, outcome := range others {
			wantOutcome(t, outcome, nil)
		}
		wantOutcome(t, v.login(t.Context(), "right"), nil)
		wantCount(t, "hashes", &v.hashes, 1)

		time.Sleep(rememberFor)
		wantOutcome(t, v.login(t.Context(), "right"), nil)
		wantCount(t, "hashes", &v.hashes, 2)
	})
}

func TestHashesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newGatedVerifier(t)
		cpus := cap(v.cpus)
		var waiting []<-chan error
		for i := range cpus + maxQueuedHashes - 1 {
			waiting = append(waiting, v.login(t.Context(), fmt.Sprint(i)))
		}
		impatient, leave := context.WithCancel(t.Context())
		last := v.login(impatient, "last")
		wantCount(t, "hashes", &v.hashes, cpus)
		wantOutcome(t, v.login(t.Context(), "right"), errBusy)
		_, err := v.hash(t.Context(), "new password")
		wantError(t, err, wire.StatusNotAccepted)

		leave()
		wantOutcome(t, last, context.Canceled)
		admitted := v.login(t.Context(), "right")
		close(v.gate)
		wantOutcome(t, admitted, nil)
		for _, outcome := range waiting {
			wantOutcome(t, outcome, module.ErrBadCredential)
		}
		wantCount(t, "hashes", &v.hashes, cpus+maxQueuedHashes)
	})
}

func TestCloseRefusesQueuedLogins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newGatedVerifier(t)
		for i := range cap(v.cpus) {
			v.login(t.Context(), fmt.Sprint(i))
		}
		queued := v.login(t.Context(), "right")
		go v.close()
		wantOutcome(t, queued, errStopped)
		wantOutcome(t, v.login(t.Context(), "right"), errStopped)
		close(v.gate)
	})
}

func TestMemoryIsReleasedOnceAfterABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newGatedVerifier(t)
		close(v.gate)
		for range 5 {
			wantOutcome(t, v.login(t.Context(), "wrong"), module.ErrBadCredential)
			time.Sleep(releaseAfter / 2)
		}
		wantCount(t, "releases", &v.releases, 0)
		time.Sleep(time.Hour)
		wantCount(t, "releases", &v.releases, 1)
	})
}

func TestRememberedLoginsAreBounded(t *testing.T) {
	v := newGatedVerifier(t)
	close(v.gate)
	for i := range maxUsers + 1 {
		_, err := v.verify(t.Context(), fmt.Sprint(i), decoyHash(), "right")
		must(t, err)
	}
	if len(v.recent) > maxUsers {
		t.Errorf("%d logins are remembered", len(v.recent))
	}
}
