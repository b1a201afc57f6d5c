// Package apikey logs in whoever shows one fixed key, as a stored user.
package apikey

import (
	"context"
	"crypto/subtle"
	"errors"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Config holds the settings of an `auth "apikey"` block.
type Config struct {
	Key   module.Secret `setting:"key" help:"The token that clients show."`
	ActAs string        `setting:"act_as" help:"The user that they become."`
}

// Validate does no I/O.
func (c *Config) Validate() error {
	if len(c.Key) < 16 {
		return &module.SettingError{Key: "key", Err: errors.New("must be at least 16 bytes")}
	}
	if c.ActAs == "" {
		return &module.SettingError{Key: "act_as", Err: errors.New("must name a user")}
	}
	return nil
}

// Factory describes the module.
func Factory() module.Factory {
	return module.NewAuth("apikey", "Logs in whoever shows one fixed key.",
		func() *Config { return &Config{ActAs: "guest"} },
		func(_ module.Host, c *Config) (module.Authenticator, error) { return apiKey{c}, nil })
}

type apiKey struct{ *Config }

func (apiKey) Start(context.Context) error { return nil }
func (apiKey) Stop(context.Context) error  { return nil }

func (a apiKey) Authenticate(_ context.Context, shown module.Credential) (module.Principal, error) {
	if shown.Kind != module.CredentialToken || subtle.ConstantTimeCompare([]byte(shown.Secret), []byte(a.Key)) == 0 {
		return module.Principal{}, module.ErrNotMine
	}
	return module.Principal{ActAs: a.ActAs}, nil
}
