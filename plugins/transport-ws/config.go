// Package ws is the transport that carries Galgo's protocol over WebSocket, with
// the Go client's side of it.
package ws

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Factory returns the module of `transport "ws"` blocks.
func Factory() module.Factory {
	return module.NewTransport("ws", "Serves the binary protocol over WebSocket, plain or with TLS.",
		func() *Config { return &Config{Listen: "127.0.0.1:8092"} }, newTransport).WithClient(Client())
}

// Config holds the settings of a `transport "ws"` block.
type Config struct {
	Listen         string      `setting:"listen" help:"The HOST:PORT to accept clients at. Port 0 takes any free port."`
	AllowedOrigins []string    `setting:"allowed_origins" help:"The sites whose pages may connect, each SCHEME://HOST[:PORT], such as \"https://app.example.com\" or \"https://*.example.com\", or \"*\" for all."`
	TLS            *listen.TLS `setting:"tls" help:"Encrypts connections. Clients then use wss:// addresses."`
}

var originForm = regexp.MustCompile(`^(\*|[A-Za-z][A-Za-z0-9+.-]*://([\w.*-]+|\[[0-9A-Fa-f:.]+\])(:(\d+|\*))?/?)$`)

// Validate checks the settings' form.
func (c *Config) Validate() error {
	mistakes := []error{listen.ValidateAddress(c.Listen), c.TLS.Validate()}
	for _, origin := range c.AllowedOrigins {
		if !originForm.MatchString(origin) {
			mistakes = append(mistakes, &module.SettingError{Key: "allowed_origins", Err: fmt.Errorf(
				`each must be "*" or SCHEME://HOST[:PORT], such as "https://app.example.com", not %q`, origin)})
		}
	}
	return errors.Join(mistakes...)
}

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// originPatterns writes the origins as browsers send them, for path.Match.
func (c *Config) originPatterns() (patterns []string) {
	for _, origin := range c.AllowedOrigins {
		origin = strings.TrimSuffix(strings.ToLower(origin), "/")
		scheme, _, _ := strings.Cut(origin, ":")
		patterns = append(patterns, strings.ReplaceAll(strings.TrimSuffix(origin, defaultPorts[scheme]), "[", `\[`))
	}
	return patterns
}
