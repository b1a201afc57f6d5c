package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	dialTimeout = 2 * time.Second
	// encryptedDialTimeout leaves room for a handshake.
	encryptedDialTimeout = 5 * time.Second
	loginTimeout         = 10 * time.Second
)

// dialing is one pass over the seeds. All callers share it, and it outlives
// their contexts, so that a run of short calls still gets a connection.
type dialing struct {
	done chan struct{}
	conn *conn
	err  error
}

// connection returns a connection that is bound to a session.
func (c *Client) connection(ctx context.Context) (*conn, error) {
	if conn := c.current.Load(); conn != nil && conn.usable() && !c.closed.Load() {
		return conn, nil
	}
	c.mu.Lock()
	if c.closed.Load() {
		c.mu.Unlock()
		return nil, ErrClosed
	}
	if conn := c.current.Load(); conn != nil && conn.usable() {
		c.mu.Unlock()
		return conn, nil
	}
	if c.dialing == nil {
		d := &dialing{done: make(chan struct{})}
		c.dialing = d
		c.goroutines.Go(func() { c.runDialing(d) })
	}
	d := c.dialing
	c.mu.Unlock()
	return d.await(ctx)
}

func (d *dialing) await(ctx context.Context) (*conn, error) {
	select {
	case <-d.done:
		return d.conn, d.err
	case <-ctx.Done():
		return nil, fmt.Errorf("%w while connecting", ctx.Err())
	}
}

func (c *Client) runDialing(d *dialing) {
	d.conn, d.err = c.dialSeeds()
	c.mu.Lock()
	if c.closed.Load() {
		d.conn, d.err = nil, ErrClosed
	} else if d.err == nil {
		c.current.Store(d.conn)
		c.mainSince.Store(time.Now().UnixNano())
		if c.config.hasAddresses() {
			// Nobody waits for this. It tells where to go when this node is lost.
			c.goroutines.Go(func() { _, _ = c.learnRoster(context.Background(), d.conn) })
		}
	}
	c.dialing = nil
	c.mu.Unlock()
	close(d.done)
}

func (c *Client) dialSeeds() (*conn, error) {
	var problems unreachableError
	var refusal error
	seeds := c.candidates()
	if c.clustered() {
		c.nextSeed++ // The node that was lost comes last.
	}
	for range seeds {
		c.nextSeed %= len(seeds)
		seed := seeds[c.nextSeed]
		if conn := c.boundConnection(seed); conn != nil {
			return conn, nil
		}
		conn, err := c.dialSeed(seed, func(conn *conn) error { return c.authenticate(context.Background(), conn) })
		if err == nil {
			return conn, nil
		}
		c.nextSeed++
		if link, broken := errors.AsType[linkError](err); broken {
			problems = append(problems, seedError{seed.address, link.error})
		} else if refusal = err; !isPassing(err) {
			break
		}
	}
	switch {
	case refusal != nil:
		return nil, refusal
	case c.current.Load() == nil:
		return nil, problems // never connected: more likely a mistake than an outage
	}
	return nil, linkError{problems}
}

func (c *Client) dialSeed(seed seed, authenticate func(*conn) error) (*conn, error) {
	timeout := dialTimeout
	if seed.encrypted {
		timeout = encryptedDialTimeout
	}
	ctx, cancel := context.WithTimeout(c.life, timeout)
	defer cancel()
	socket, err := seed.dial(ctx)
	if err != nil && ctx.Err() != nil {
		// The caller's own context has not ended, so its error must not match.
		err = fmt.Errorf("no answer in %v", timeout)
	}
	if err != nil {
		return nil, linkError{hideEOF(err)}
	}

	conn := newConn(socket, &c.requests)
	conn.seed = seed
	c.mu.Lock()
	c.open[conn] = struct{}{}
	c.mu.Unlock()
	c.goroutines.Go(func() {
		defer context.AfterFunc(c.life, func() { conn.fail(ErrClosed) })()
		conn.readReplies()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.open, conn)
	})
	timer := time.AfterFunc(loginTimeout, func() { conn.fail(fmt.Errorf("no answer to the login in %v", loginTimeout)) })
	defer timer.Stop()
	if err := authenticate(conn); err != nil {
		conn.fail(err)
		return nil, err
	}
	conn.loggedIn.Store(true)
	c.goroutines.Go(conn.keepAlive)
	return conn, nil
}

type seedError struct {
	address string
	cause   error
}

// unreachableError holds what went wrong with each seed.
type unreachableError []seedError

func (e unreachableError) Error() string {
	places := make([]string, len(e))
	for i, seed := range e {
		places[i] = fmt.Sprintf("(%v)", seed.cause)
		if seed.address != "" {
			places[i] = "at " + seed.address + " " + places[i]
		}
	}
	advice := "check that it is running, and the address's scheme and port"
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](e); untrusted {
		advice = "check the CA file, and that the broker's certificate has this name"
	}
	return "cannot reach a broker " + strings.Join(places, " or ") + "; " + advice
}

func (e unreachableError) Unwrap() []error {
	causes := make([]error, len(e))
	for i, seed := range e {
		causes[i] = seed.cause
	}
	return causes
}
