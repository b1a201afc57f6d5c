// Package tcp is the transport that carries Galgo's protocol over TCP, plain or
// with TLS.
package tcp

import (
	"errors"

	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Factory returns the module of `transport "tcp"` blocks.
func Factory() module.Factory {
	return module.NewTransport("tcp", "Serves the binary protocol over TCP, plain or with TLS.",
		func() *Config { return &Config{Listen: "127.0.0.1:8090"} }, newTransport)
}

// Config holds the settings of a `transport "tcp"` block.
type Config struct {
	Listen string      `setting:"listen" help:"The HOST:PORT to accept clients at. Port 0 takes any free port."`
	TLS    *listen.TLS `setting:"tls" help:"Encrypts connections. Clients then use tls:// addresses."`
}

// Validate checks the settings' form.
func (c *Config) Validate() error {
	return errors.Join(listen.ValidateAddress(c.Listen), c.TLS.Validate())
}
