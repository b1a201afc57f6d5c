// Package syslog is a Galgo transport that writes syslog messages to a topic.
package syslog

import (
	"errors"
	"strings"

	"github.com/galgo-mq/galgo/sdk/listen"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Factory returns the module of `transport "syslog"` blocks.
func Factory() module.Factory {
	return module.NewTransport("syslog", "Writes syslog messages, from UDP and TCP, to a topic.",
		func() *Config { return &Config{Listen: "127.0.0.1:5514", Topic: "logs/syslog", MaxConnections: 1024} },
		newTransport)
}

// Config holds the settings of a `transport "syslog"` block.
type Config struct {
	Listen         string      `setting:"listen" help:"The HOST:PORT to take messages at, by UDP and TCP."`
	Topic          string      `setting:"topic" help:"The STREAM/TOPIC to write to."`
	MaxConnections int         `setting:"max_connections" help:"How many TCP senders there may be at once."`
	TLS            *listen.TLS `setting:"tls" help:"Encrypts TCP, and turns UDP off."`
}

// Validate does no I/O.
func (c *Config) Validate() error {
	err := errors.Join(listen.ValidateAddress(c.Listen), c.TLS.Validate())
	if stream, topic, _ := strings.Cut(c.Topic, "/"); stream == "" || topic == "" {
		err = errors.Join(err, &module.SettingError{Key: "topic", Err: errors.New(`must be STREAM/TOPIC, such as "logs/syslog"`)})
	}
	if c.MaxConnections < 1 {
		err = errors.Join(err, &module.SettingError{Key: "max_connections", Err: errors.New("must be at least 1")})
	}
	return err
}
