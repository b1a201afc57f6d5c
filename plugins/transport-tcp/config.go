// Package tcp is the transport that carries Galgo's protocol over plain TCP.
package tcp

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/galgo-mq/galgo/sdk/module"
)

const defaultListen = "127.0.0.1:8090"

// Factory returns the module of `transport "tcp"` blocks.
func Factory() module.Factory {
	return module.NewTransport("tcp", "Serves the binary protocol over plain TCP.",
		func() *Config { return &Config{Listen: defaultListen} }, newTransport)
}

// Config holds the settings of a `transport "tcp"` block.
type Config struct {
	Listen string `setting:"listen" help:"The HOST:PORT to accept clients at. Port 0 takes any free port."`
}

// Validate checks the form of the address, without resolving it.
func (c *Config) Validate() error {
	host, port, err := net.SplitHostPort(c.Listen)
	if err != nil || strings.ContainsAny(host, " \t/") {
		return &module.SettingError{Key: "listen", Err: fmt.Errorf(
			`must be HOST:PORT, such as %q or "[::1]:8090", not %q`, defaultListen, c.Listen)}
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return &module.SettingError{Key: "listen", Err: fmt.Errorf("the port must be a number from 0 to 65535, not %q", port)}
	}
	return nil
}
