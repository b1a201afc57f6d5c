package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const (
	// maxQueuedHashes is how many different hashes may wait for a CPU.
	maxQueuedHashes = 128
	// rememberFor is how long a right password needs no new hash.
	rememberFor = 5 * time.Minute
	// releaseAfter is the quiet time after which hashing's memory is returned.
	releaseAfter = time.Second
)

var (
	errBusy    = fmt.Errorf("too many passwords are waiting to be hashed: %w", wire.StatusNotAccepted)
	errStopped = fmt.Errorf("the auth module has stopped: %w", wire.StatusNotAccepted)
)

// fingerprint is a keyed MAC of a name, its stored hash and a password. It
// covers the hash so that a change of password forgets every earlier success.
type fingerprint [sha256.Size]byte

// verifier hashes and checks passwords at a bounded cost in CPU and memory.
type verifier struct {
	macKey  []byte
	cpus    chan struct{}
	running sync.WaitGroup
	// Tests replace these two.
	matches func(passwordHash, module.Secret) bool
	release func()

	mu     sync.Mutex
	closed bool
	checks map[fingerprint]*check
	// recent holds at most one success for each name, and maxUsers in all.
	recent       map[string]success
	releaseTimer *time.Timer
}

// check is one hash, queued or running, that identical logins share.
type check struct {
	waiters int
	cancel  context.CancelFunc
	done    chan struct{}
	// These are valid once done is closed.
	ran, matched bool
}

type success struct {
	login fingerprint
	until time.Time
}

func newVerifier() *verifier {
	return &verifier{
		macKey:  []byte(rand.Text()),
		cpus:    make(chan struct{}, runtime.GOMAXPROCS(0)),
		matches: passwordHash.matches,
		// An idle process collects no garbage for minutes, and until then
		// would keep some megabytes for each hash.
		release: debug.FreeOSMemory,
		checks:  map[fingerprint]*check{},
		recent:  map[string]success{},
	}
}

// hash returns a new hash of password.
func (v *verifier) hash(ctx context.Context, password module.Secret) (passwordHash, error) {
	var (
		unshared fingerprint
		hash     passwordHash
	)
	rand.Read(unshared[:])
	_, err := v.await(ctx, "", unshared, func() bool {
		hash = hashPassword(password)
		return false
	})
	if err != nil {
		return passwordHash{}, err
	}
	return hash, nil
}

// verify reports whether password is the one behind the hash of the user name.
func (v *verifier) verify(ctx context.Context, name string, hash passwordHash, password module.Secret) (bool, error) {
	mac := hmac.New(sha256.New, v.macKey)
	fmt.Fprintf(mac, "%q %q %q", name, hash.phc(), string(password))
	return v.await(ctx, name, fingerprint(mac.Sum(nil)), func() bool { return v.matches(hash, password) })
}

// await returns the answer of matches, once that has had its turn on a CPU.
func (v *verifier) await(ctx context.Context, name string, login fingerprint, matches func() bool) (bool, error) {
	shared, remembered, err := v.join(name, login, matches)
	if remembered || err != nil {
		return remembered, err
	}
	select {
	case <-shared.done:
		if !shared.ran {
			return false, errStopped
		}
		return shared.matched, nil
	case <-ctx.Done():
		v.leave(login, shared)
		return false, ctx.Err()
	}
}

// join returns the check that will decide login, starting one if need be.
func (v *verifier) join(name string, login fingerprint, matches func() bool) (shared *check, remembered bool, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.closed {
		return nil, false, errStopped
	}
	if last := v.recent[name]; hmac.Equal(last.login[:], login[:]) && time.Now().Before(last.until) {
		return nil, true, nil
	}
	if shared = v.checks[login]; shared == nil {
		if len(v.checks) >= cap(v.cpus)+maxQueuedHashes {
			return nil, false, errBusy
		}
		// The check belongs to no one caller, since any of them may leave.
		wanted, cancel := context.WithCancel(context.Background())
		shared = &check{cancel: cancel, done: make(chan struct{})}
		v.checks[login] = shared
		v.running.Go(func() {
			select {
			case v.cpus <- struct{}{}:
				shared.ran, shared.matched = true, matches()
				<-v.cpus
			case <-wanted.Done():
			}
			v.finish(name, login, shared)
		})
	}
	shared.waiters++
	return shared, false, nil
}

// leave gives up a check's place in the queue when nobody waits for it.
func (v *verifier) leave(login fingerprint, shared *check) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if shared.waiters--; shared.waiters == 0 {
		v.drop(login, shared)
	}
}

func (v *verifier) finish(name string, login fingerprint, shared *check) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if shared.matched {
		if len(v.recent) >= maxUsers { // Renamed and deleted users have piled up.
			clear(v.recent)
		}
		v.recent[name] = success{login: login, until: time.Now().Add(rememberFor)}
	}
	v.drop(login, shared)
	v.scheduleRelease()
	close(shared.done)
}

// drop needs v.mu.
func (v *verifier) drop(login fingerprint, shared *check) {
	shared.cancel()
	if v.checks[login] == shared {
		delete(v.checks, login)
	}
}

// scheduleRelease needs v.mu.
func (v *verifier) scheduleRelease() {
	switch {
	case v.closed:
	case v.releaseTimer == nil:
		v.releaseTimer = time.AfterFunc(releaseAfter, v.release)
	default:
		v.releaseTimer.Reset(releaseAfter)
	}
}

// close refuses the queued checks and waits for the running ones.
func (v *verifier) close() {
	v.mu.Lock()
	v.closed = true
	for _, queued := range v.checks {
		queued.cancel()
	}
	if v.releaseTimer != nil {
		v.releaseTimer.Stop()
	}
	v.mu.Unlock()
	v.running.Wait()
}
