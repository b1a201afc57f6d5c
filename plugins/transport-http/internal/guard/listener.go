// Package guard holds HTTP connections to the limits that net/http lacks, and
// gives the refusals that net/http writes by itself the API's error body.
package guard

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

const (
	// MaxHeaderBytes bounds a request's line and headers.
	MaxHeaderBytes = 64 << 10
	// Stride is how much of a body must move within each stall timeout.
	Stride = 64 << 10
)

// Limits are those of one listener.
type Limits struct {
	Connections                 int
	HeaderTimeout, StallTimeout time.Duration
	// CountSocket is the host's.
	CountSocket func() (release func(), err error)
}

type listener struct {
	net.Listener
	limits Limits
	opened func(conn net.Conn, closed <-chan struct{})
	places chan struct{}
	done   chan struct{}
	close  func() error
}

// NewListener guards the connections of inner, and tells opened of each.
func NewListener(inner net.Listener, limits Limits, opened func(conn net.Conn, closed <-chan struct{})) net.Listener {
	l := &listener{Listener: inner, limits: limits, opened: opened, places: make(chan struct{}, limits.Connections), done: make(chan struct{})}
	l.close = sync.OnceValue(func() error {
		close(l.done)
		return inner.Close()
	})
	return l
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case l.places <- struct{}{}:
	case <-l.done:
		return nil, net.ErrClosed
	}
	socket, release, err := l.acceptCounted()
	if err != nil {
		<-l.places
		return nil, err
	}
	closed := make(chan struct{})
	c := &conn{Conn: socket, limits: &l.limits, close: sync.OnceValue(func() error {
		defer close(closed)
		defer release()
		<-l.places
		return socket.Close()
	})}
	l.opened(c, closed)
	return c, nil
}

// acceptCounted closes the connections for which the broker has no descriptor to spare.
func (l *listener) acceptCounted() (net.Conn, func(), error) {
	for {
		socket, err := l.Listener.Accept()
		if err != nil {
			return nil, nil, err
		}
		if release, err := l.limits.CountSocket(); err == nil {
			return socket, release, nil
		}
		socket.Close()
	}
}

func (l *listener) Close() error { return l.close() }

type connKey struct{}

// Remember is the server's ConnContext.
func Remember(ctx context.Context, c net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, c)
}

// Track is the server's ConnState.
func Track(c net.Conn, state http.ConnState) { c.(*conn).busy.Store(state == http.StateActive) }

// CloseIfUnused closes a connection unless a request on it is being served.
func CloseIfUnused(c net.Conn) {
	if !c.(*conn).busy.Load() {
		c.Close()
	}
}

// TLS returns the state of the request's connection, or nil if it is plain.
// net/http cannot see it through the guard.
func TLS(r *http.Request) *tls.ConnectionState {
	if c, guarded := r.Context().Value(connKey{}).(*conn); guarded {
		if secured, is := c.Conn.(*tls.Conn); is {
			return new(secured.ConnectionState())
		}
	}
	return nil
}
