// Package quic is the transport that carries Galgo's protocol over QUIC, with
// the Go client's side of it.
package quic

import (
	"errors"

	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Factory returns the module of `transport "quic"` blocks.
func Factory() module.Factory {
	return module.NewTransport("quic", "Serves the binary protocol over QUIC.",
		func() *Config { return &Config{Listen: "127.0.0.1:8080"} }, newTransport).WithClient(Client())
}

// Config holds the settings of a `transport "quic"` block.
type Config struct {
	Listen string      `setting:"listen" help:"The HOST:PORT to accept clients at, on UDP. Port 0 takes any free port."`
	TLS    *listen.TLS `setting:"tls" help:"QUIC is always encrypted. Without cert_file and key_file, a certificate for localhost is generated and kept."`
}

// Validate checks the settings' form.
func (c *Config) Validate() error {
	block, _ := c.tlsOr(func() (listen.TLS, error) { return listen.TLS{CertFile: "generated", KeyFile: "generated"}, nil })
	return errors.Join(listen.ValidateAddress(c.Listen), block.Validate())
}

// tlsOr returns the `tls` block, with generate's certificate if it names none.
func (c *Config) tlsOr(generate func() (listen.TLS, error)) (block listen.TLS, err error) {
	if c.TLS != nil {
		block = *c.TLS
	}
	if block.CertFile != "" || block.KeyFile != "" {
		return block, nil
	}
	generated, err := generate()
	block.CertFile, block.KeyFile = generated.CertFile, generated.KeyFile
	return block, err
}
