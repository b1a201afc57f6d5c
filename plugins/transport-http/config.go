// Package httpapi is the transport that serves Iggy's HTTP API, with a plain
// form for curl, health probes and metrics.
package httpapi

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Factory returns the module of `transport "http"` blocks.
func Factory() module.Factory {
	return module.NewTransport("http", "Serves the HTTP API, health probes and metrics.", defaults, newTransport)
}

// Config holds the settings of a `transport "http"` block. Start from
// Factory().Defaults(), as most have no valid zero.
type Config struct {
	Listen         string        `setting:"listen" help:"The HOST:PORT to accept clients at. Port 0 takes any free port."`
	MonitoringOnly bool          `setting:"monitoring_only" help:"Serve only /healthz, /readyz and /metrics, all without login."`
	MaxBodySize    module.Size   `setting:"max_body_size" help:"The largest request body, from 1KiB to 256MiB. The default admits the largest message, in base64."`
	MaxConnections int           `setting:"max_connections" help:"Connections that are served at once. Further ones wait."`
	HeaderTimeout  time.Duration `setting:"header_timeout" help:"How long a request's line and headers may take to arrive."`
	StallTimeout   time.Duration `setting:"stall_timeout" help:"How long each 64 KiB of a request's or a reply's body may take."`
	TokenLifetime  time.Duration `setting:"token_lifetime" help:"How long the token from a login lasts, from a second to a year."`
	AllowedOrigins []string      `setting:"allowed_origins" help:"The origins whose pages may call the API, such as https://app.example.com, or * for all."`
	TLS            *listen.TLS   `setting:"tls" help:"Serve HTTPS."`
}

func defaults() *Config {
	return &Config{
		Listen: "127.0.0.1:3000", MaxBodySize: 96 << 20, MaxConnections: 4096,
		HeaderTimeout: 10 * time.Second, StallTimeout: 30 * time.Second, TokenLifetime: time.Hour,
		AllowedOrigins: []string{"*"},
	}
}

// Validate checks the settings, and neither resolves the address nor opens a file.
func (c *Config) Validate() error {
	problems := []error{listen.ValidateAddress(c.Listen), c.TLS.Validate()}
	require := func(valid bool, key, rule string) {
		if !valid {
			problems = append(problems, &module.SettingError{Key: key, Err: errors.New(rule)})
		}
	}
	require(c.MaxBodySize >= 1<<10 && c.MaxBodySize <= 256<<20, "max_body_size", `must be from "1KiB" to "256MiB"`)
	require(c.MaxConnections >= 1, "max_connections", "must be at least 1")
	require(c.HeaderTimeout > 0, "header_timeout", `must be above zero, such as "10s"`)
	require(c.StallTimeout > 0, "stall_timeout", `must be above zero, such as "30s"`)
	require(c.TokenLifetime >= time.Second && c.TokenLifetime <= 366*24*time.Hour, "token_lifetime", `must be from "1s" to a year ("8784h")`)
	for _, origin := range c.AllowedOrigins {
		require(origin == "*" || isOrigin(origin), "allowed_origins",
			fmt.Sprintf(`must each be "*" or SCHEME://HOST[:PORT] with no path, such as "https://app.example.com", not %q`, origin))
	}
	return errors.Join(problems...)
}

func isOrigin(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && !strings.Contains(text, "*") && strings.EqualFold(text, u.Scheme+"://"+u.Host)
}
