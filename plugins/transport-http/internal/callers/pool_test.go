package callers

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
)

// host counts the sessions that it has opened, and those that are open.
type host struct {
	module.Host
	opened, open atomic.Int32
}

type session struct {
	module.Session
	host *host
}

func (h *host) OpenSession(context.Context, module.Credential) (module.Session, error) {
	h.opened.Add(1)
	h.open.Add(1)
	return session{host: h}, nil
}

func (session) Principal() module.Principal { return module.Principal{} }

func (s session) Close() error {
	s.host.open.Add(-1)
	return nil
}

func TestThePoolIsBoundedAndClosesIdleCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &host{}
		pool := NewPool(h)
		get := func(n int) (*Caller, error) {
			return pool.Get(t.Context(), module.Credential{Kind: module.CredentialToken, Secret: module.Secret(fmt.Sprint(n))})
		}
		want := func(when string, opened, open int32) {
			t.Helper()
			if synctest.Wait(); h.opened.Load() != opened || h.open.Load() != open {
				t.Fatalf("%s: %d opened and %d open, want %d and %d", when, h.opened.Load(), h.open.Load(), opened, open)
			}
		}
		held := make([]*Caller, MaxCallers)
		for i := range held {
			held[i], _ = get(i)
		}
		if _, err := get(-1); !errors.Is(err, ErrFull) {
			t.Fatalf("one too many gave %v", err)
		}
		time.Sleep(2 * idleLife)
		want("while all are in use", MaxCallers+1, MaxCallers)

		for _, caller := range held[1:] {
			pool.Release(caller)
			time.Sleep(time.Millisecond)
		}
		newcomer, _ := get(-1)
		again, _ := get(2)
		want("after a newcomer", MaxCallers+2, MaxCallers)
		if again != held[2] || pool.callers[held[1].key] != nil {
			t.Error("the newcomer did not replace the idlest")
		}
		pool.Release(again)

		pool.Forget(held[0])
		time.Sleep(idleLife)
		want("after a quiet spell", MaxCallers+2, 2)
		pool.Release(held[0])
		pool.Release(newcomer)
		want("after the forgotten one's request", MaxCallers+2, 1)
		pool.Close()
		want("at the end", MaxCallers+2, 0)
	})
}
