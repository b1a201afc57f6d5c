// Package callers turns an HTTP request's credential into a client of the broker.
// A login is a synced write, so requests with one credential share a client.
// The pool's lock guards its table, and each caller's count of requests.
package callers

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	// MaxCallers bounds a pool. A further credential takes the idlest one's place.
	MaxCallers = 1024
	idleLife   = 2 * time.Minute
	// retryTimeout is short, as HTTP clients retry by themselves.
	retryTimeout = 5 * time.Second
)

// ErrFull means that every place in the pool has a request under way.
var ErrFull = errors.New("too many credentials are in use at once")

// Caller is the holder of one credential.
type Caller struct {
	*client.Client
	Session module.Session

	key key
	// The rest is guarded by the pool's lock.
	users     int
	idleSince time.Time
	idle      *time.Timer
}

type key struct {
	kind module.CredentialKind
	hash [sha256.Size]byte
}

func keyOf(credential module.Credential) key {
	if credential.Kind == module.CredentialCertificate {
		return key{credential.Kind, sha256.Sum256(credential.Certificates[0].Raw)}
	}
	return key{credential.Kind, sha256.Sum256([]byte(credential.Secret))}
}

// Pool keeps the recent callers. It need not hear of revocations: the broker
// ends their sessions, and refuses the next login.
type Pool struct {
	host module.Host
	// open counts the callers that are not yet closed, in the map or out of it.
	open sync.WaitGroup

	mu      sync.Mutex
	callers map[key]*Caller
}

// NewPool returns an empty pool.
func NewPool(host module.Host) *Pool { return &Pool{host: host, callers: map[key]*Caller{}} }

// Get returns the credential's caller, which must be released.
func (p *Pool) Get(ctx context.Context, credential module.Credential) (*Caller, error) {
	key := keyOf(credential)
	p.mu.Lock()
	caller := p.use(key)
	p.mu.Unlock()
	if caller == nil {
		return p.add(ctx, key, credential)
	}
	if end := caller.Session.Principal().ExpiresAt; !end.IsZero() && !time.Now().Before(end) {
		p.Forget(caller)
		p.Release(caller)
		return p.add(ctx, key, credential) // an auth module may grant it a new term
	}
	return caller, nil
}

func (p *Pool) use(key key) *Caller {
	caller := p.callers[key]
	if caller != nil {
		caller.users++
	}
	return caller
}

func (p *Pool) add(ctx context.Context, key key, credential module.Credential) (*Caller, error) {
	session, err := p.host.OpenSession(ctx, credential)
	if err != nil {
		return nil, err
	}
	link, err := client.New(client.Dialer(session.Dial), client.RetryTimeout(retryTimeout))
	if err != nil {
		return nil, errors.Join(err, session.Close())
	}
	caller := &Caller{Client: link, Session: session, key: key, users: 1}
	p.open.Add(1)

	p.mu.Lock()
	defer p.mu.Unlock()
	if first := p.use(key); first != nil {
		p.close(caller)
		return first, nil
	}
	if len(p.callers) == MaxCallers && !p.dropIdlest() {
		p.close(caller)
		return nil, ErrFull
	}
	caller.idle = time.AfterFunc(idleLife, func() { p.expire(caller) })
	p.callers[key] = caller
	return caller, nil
}

func (p *Pool) dropIdlest() bool {
	var idlest *Caller
	for _, caller := range p.callers {
		if caller.users == 0 && (idlest == nil || caller.idleSince.Before(idlest.idleSince)) {
			idlest = caller
		}
	}
	if idlest != nil {
		p.drop(idlest)
	}
	return idlest != nil
}

// Release ends a request's use of a caller.
func (p *Pool) Release(caller *Caller) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch caller.users--; {
	case caller.users > 0:
	case p.callers[caller.key] != caller:
		p.close(caller)
	default:
		caller.idleSince = time.Now()
		caller.idle.Reset(idleLife)
	}
}

func (p *Pool) expire(caller *Caller) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if caller.users == 0 {
		p.drop(caller)
	}
}

// Forget has the caller's credential checked afresh by its next request.
func (p *Pool) Forget(caller *Caller) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(caller)
}

func (p *Pool) drop(caller *Caller) {
	if p.callers[caller.key] != caller {
		return
	}
	delete(p.callers, caller.key)
	if caller.idle.Stop(); caller.users == 0 {
		p.close(caller)
	}
}

// close logs out in the background, which the client gives 2 s at most.
func (p *Pool) close(caller *Caller) {
	go func() {
		defer p.open.Done()
		_ = caller.Close()
		_ = caller.Session.Close()
	}()
}

// Close logs every caller out. No request may be under way.
func (p *Pool) Close() {
	p.mu.Lock()
	for _, caller := range p.callers {
		p.drop(caller)
	}
	p.mu.Unlock()
	p.open.Wait()
}
