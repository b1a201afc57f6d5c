package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"
	"unicode/utf8"
)

// maxTokenSize lets a login fit in the 16 KiB that a broker allows it.
const maxTokenSize = 15 << 10

// Option configures a [Client].
type Option func(*config)

type config struct {
	addresses  []string
	seeds      []seed
	transports []Transport
	tls        tlsOptions
	credentials
	byToken      bool
	dial         func(ctx context.Context, address string) (net.Conn, error)
	retryTimeout time.Duration
}

// credentials are a username and a password, or a token alone.
type credentials struct{ username, secret string }

// Seeds adds broker addresses, each host:port, tcp://host:port, tls://host:port
// or one with a scheme of [Transports]. The client uses the first that answers,
// and the others when that one is lost. Of a cluster, it learns the other nodes
// from the first.
func Seeds(addresses ...string) Option {
	return func(c *config) { c.addresses = append(c.addresses, addresses...) }
}

// Credentials sets the user to log in as.
func Credentials(username, password string) Option {
	return func(c *config) { c.credentials, c.byToken = credentials{username, password}, false }
}

// Token logs in with a personal access token, or an identity provider's of up
// to 15 KiB, in place of [Credentials].
func Token(secret string) Option {
	return func(c *config) { c.credentials, c.byToken = credentials{secret: secret}, true }
}

// Dialer replaces the TCP dial, for a proxy or a connection within the process.
// Seeds and credentials are then optional; with no seeds, address is empty.
// With seeds, it is also given the addresses of a cluster's other nodes. ctx
// bounds the dial alone.
func Dialer(dial func(ctx context.Context, address string) (net.Conn, error)) Option {
	return func(c *config) { c.dial = dial }
}

// RetryTimeout sets how long a call or a producer keeps trying after a lost
// connection or a passing refusal. The default is 30 s. There is always one
// more try, which is all that a purge or a broken idle connection needs.
func RetryTimeout(d time.Duration) Option {
	return func(c *config) { c.retryTimeout = d }
}

func newConfig(options []Option) (*config, error) {
	c := &config{retryTimeout: 30 * time.Second}
	for _, option := range options {
		option(c)
	}
	if len(c.addresses) == 0 && c.dial != nil {
		c.addresses = []string{""}
	}
	for _, address := range c.addresses {
		seed, err := c.parseSeed(address)
		if err != nil {
			return nil, err
		}
		c.seeds = append(c.seeds, seed)
	}
	switch {
	case len(c.seeds) == 0:
		return nil, errors.New("no broker address: give at least one seed, such as 127.0.0.1:8090")
	case c.tls != tlsOptions{} && !slices.ContainsFunc(c.seeds, func(s seed) bool { return s.encrypted }):
		return nil, errors.New("there are TLS settings, but no address is encrypted: write one such as tls://host:port")
	case c.byToken && (c.secret == "" || len(c.secret) > maxTokenSize || !utf8.ValidString(c.secret)):
		return nil, fmt.Errorf("a token must be 1 to %d bytes of UTF-8", maxTokenSize)
	case !c.byToken && c.username == "" && (c.secret != "" || c.dial == nil && !c.tls.hasCertificate()):
		return nil, errors.New("no username: give credentials, a token or a certificate to log in with")
	case !c.byToken && (!isShortText(c.username) || !isShortText(c.secret)):
		return nil, errors.New("a username or password must be at most 255 bytes of UTF-8")
	case c.retryTimeout < 0:
		return nil, fmt.Errorf("the retry timeout %v is negative", c.retryTimeout)
	}
	if _, err := c.tls.load(""); err != nil {
		return nil, err
	}
	return c, nil
}
