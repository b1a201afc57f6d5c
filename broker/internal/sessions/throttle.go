package sessions

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/galgo-mq/galgo/broker/internal/metrics"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// An address may give this many wrong passwords a minute for one name, and for all.
	wrongForName    = 10
	wrongForAddress = 100
	forgiveAfter    = time.Minute
	// slowLogin is how long each password takes beyond that, and the time between two new ones.
	slowLogin = time.Second
	// maxRemembered bounds each of the throttle's tables, which forget their idlest entry.
	maxRemembered = 1 << 16
)

var errThrottled = fmt.Errorf("too many wrong passwords have come from this address: %w", wire.StatusNotAccepted)

// digest is a keyed MAC, so that the tables hold no password and no name of any length.
type digest [sha256.Size]byte

// Throttle slows down guessing, without locking out the clients that share a
// guesser's address: a password that has worked from there needs no turn. It
// waits as long as any other, or its quick answer would give it away.
type Throttle struct {
	metrics *metrics.Registry
	key     []byte

	mu      sync.Mutex
	sources *simplelru.LRU[digest, *source]
	proved  *simplelru.LRU[digest, struct{}]
}

// source is an address, or an address and a name, that gave wrong passwords.
type source struct {
	// forgivenAt is when they will all be forgiven. It is slowed while that is over a minute away.
	forgivenAt time.Time
	// Until nextTurn, only the attempt that has the turn is checked.
	nextTurn time.Time
	turn     digest
}

// attempt is one password for one name from one address.
type attempt struct{ address, name, password digest }

// NewThrottle returns a throttle that knows of no wrong password.
func NewThrottle(registry *metrics.Registry) *Throttle {
	t := &Throttle{metrics: registry, key: []byte(rand.Text())}
	// These fail only for a size below 1.
	t.sources, _ = simplelru.NewLRU[digest, *source](maxRemembered, nil)
	t.proved, _ = simplelru.NewLRU[digest, struct{}](maxRemembered, nil)
	return t
}

// guard returns the answer of check, unless it refuses to ask.
func (t *Throttle) guard(ctx context.Context, credential module.Credential, check func() error) error {
	if credential.Kind != module.CredentialPassword {
		return check()
	}
	a := t.attemptOf(credential)
	if slowed := t.slowed(a); slowed != nil {
		t.metrics.Hit(metrics.WrongPasswords)
		select {
		case <-time.After(slowLogin):
		case <-ctx.Done():
			return errThrottled
		}
		if !t.admits(slowed, a) {
			return errThrottled
		}
	}
	err := check()
	t.note(a, err)
	return err
}

func (t *Throttle) attemptOf(credential module.Credential) attempt {
	mac := hmac.New(sha256.New, t.key)
	add := func(text string) digest {
		fmt.Fprintf(mac, "%q", text)
		return digest(mac.Sum(nil))
	}
	return attempt{add(networkOf(credential.Remote)), add(credential.Username), add(string(credential.Secret))}
}

// networkOf takes an IPv6 address's first half, as one machine may have all of the second.
func networkOf(remote net.Addr) string {
	if remote == nil {
		return ""
	}
	parsed, err := netip.ParseAddrPort(remote.String())
	if err != nil {
		return remote.Network()
	}
	address := parsed.Addr().Unmap()
	return netip.PrefixFrom(address, min(address.BitLen(), 64)).Masked().String()
}

func (t *Throttle) slowed(a attempt) *source {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, key := range [...]digest{a.address, a.name} {
		if s, known := t.sources.Get(key); known && time.Until(s.forgivenAt) > forgiveAfter {
			return s
		}
	}
	return nil
}

func (t *Throttle) admits(s *source, a attempt) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.proved.Contains(a.password) {
		return true
	}
	if now := time.Now(); !now.Before(s.nextTurn) {
		s.nextTurn, s.turn = now.Add(slowLogin), a.password
	}
	return s.turn == a.password
}

func (t *Throttle) note(a attempt, outcome error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case outcome == nil:
		t.proved.Add(a.password, struct{}{})
	case errors.Is(outcome, module.ErrBadCredential):
		t.proved.Remove(a.password)
		t.blame(a.name, wrongForName)
		t.blame(a.address, wrongForAddress)
	}
}

func (t *Throttle) blame(key digest, allowed time.Duration) {
	s, known := t.sources.Get(key)
	if !known {
		s = &source{}
		t.sources.Add(key, s)
	}
	owed := max(time.Until(s.forgivenAt), 0) + forgiveAfter/allowed
	s.forgivenAt = time.Now().Add(min(owed, 2*forgiveAfter))
}
