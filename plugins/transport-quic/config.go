// Package quic is the transport that carries Galgo's protocol over QUIC, with
// the Go client's side of it.
package quic

import (
	"errors"
	"path/filepath"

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
	settings, _ := c.tlsIn("")
	return errors.Join(listen.ValidateAddress(c.Listen), settings.Validate())
}

// tlsIn completes the `tls` block with generated files in dir, if it names none.
func (c *Config) tlsIn(dir string) (settings listen.TLS, generated bool) {
	if c.TLS != nil {
		settings = *c.TLS
	}
	if generated = settings.CertFile == "" && settings.KeyFile == ""; generated {
		settings.CertFile, settings.KeyFile = filepath.Join(dir, listen.GeneratedCertFile), filepath.Join(dir, keyFile)
	}
	return settings, generated
}
