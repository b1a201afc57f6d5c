package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
)

// Option configures a [Client].
type Option func(*config)

type config struct {
	seeds []string
	credentials
	byToken      bool
	dial         func(ctx context.Context, address string) (net.Conn, error)
	retryTimeout time.Duration
}

// credentials are a username and a password, or a token alone.
type credentials struct{ username, secret string }

// Seeds adds broker addresses, each host:port or tcp://host:port. The client
// uses the first that answers, and the others when that one is lost.
func Seeds(addresses ...string) Option {
	return func(c *config) { c.seeds = append(c.seeds, addresses...) }
}

// Credentials sets the user to log in as.
func Credentials(username, password string) Option {
	return func(c *config) { c.credentials, c.byToken = credentials{username, password}, false }
}

// Token logs in with a personal access token, in place of [Credentials].
func Token(secret string) Option {
	return func(c *config) { c.credentials, c.byToken = credentials{secret: secret}, true }
}

// Dialer replaces the TCP dial, for TLS or a connection within the process.
// Seeds and credentials are then optional; with no seeds, address is empty.
// ctx bounds the dial alone.
func Dialer(dial func(ctx context.Context, address string) (net.Conn, error)) Option {
	return func(c *config) { c.dial = dial }
}

// RetryTimeout sets how long a call or a producer keeps trying after a lost
// connection or a passing refusal. The default is 30 s. There is always one
// more try, which is all that a purge or a broken idle connection needs.
func RetryTimeout(d time.Duration) Option {
	return func(c *config) { c.retryTimeout = d }
}

func newConfig(options []Option) (config, error) {
	c := config{retryTimeout: 30 * time.Second}
	for _, option := range options {
		option(&c)
	}
	for i, seed := range c.seeds {
		c.seeds[i] = strings.TrimPrefix(strings.TrimSpace(seed), "tcp://")
		if c.dial == nil && !isHostPort(c.seeds[i]) {
			return c, fmt.Errorf("bad broker address %q: write host:port or tcp://host:port, such as 127.0.0.1:8090", seed)
		}
	}
	switch {
	case c.dial == nil && len(c.seeds) == 0:
		return c, errors.New("no broker address: give at least one seed, such as 127.0.0.1:8090")
	case c.byToken && !isName(c.secret):
		return c, errors.New("a token must be 1 to 255 bytes of UTF-8")
	case !c.byToken && c.username == "" && (c.dial == nil || c.secret != ""):
		return c, errors.New("no username: give credentials or a token to log in with")
	case !isShortText(c.username) || !isShortText(c.secret):
		return c, errors.New("a username or password must be at most 255 bytes of UTF-8")
	case c.retryTimeout < 0:
		return c, fmt.Errorf("the retry timeout %v is negative", c.retryTimeout)
	}
	if len(c.seeds) == 0 {
		c.seeds = []string{""}
	}
	if c.dial == nil {
		c.dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	return c, nil
}

func isHostPort(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil || strings.Contains(host, "/") {
		return false
	}
	number, err := strconv.ParseUint(port, 10, 16)
	return err == nil && number != 0
}
