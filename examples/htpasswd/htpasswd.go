// Package htpasswd is a Galgo auth module that checks passwords against a file
// that Apache's `htpasswd -B` keeps.
package htpasswd

import (
	"context"
	"errors"
	"runtime"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Factory returns the module of `auth "htpasswd"` blocks.
func Factory() module.Factory {
	return module.NewAuth("htpasswd", "Checks passwords against an htpasswd file.",
		func() *Config { return &Config{File: ".htpasswd", SessionLifetime: time.Hour} },
		func(host module.Host, c *Config) (module.Authenticator, error) {
			return &authenticator{host: host, settings: c, hashing: make(chan struct{}, runtime.GOMAXPROCS(0))}, nil
		})
}

// Config holds the settings of an `auth "htpasswd"` block.
type Config struct {
	File            string        `setting:"file" help:"The file of names and bcrypt hashes. It is read at each login."`
	ActAs           string        `setting:"act_as" help:"The stored user whose rights they have."`
	SessionLifetime time.Duration `setting:"session_lifetime" help:"How long a login lasts, and so how long a removed password may still be in use."`
}

// Validate does no I/O.
func (c *Config) Validate() (err error) {
	if c.File == "" {
		err = &module.SettingError{Key: "file", Err: errors.New("must name a file")}
	}
	if c.ActAs == "" {
		err = errors.Join(err, &module.SettingError{Key: "act_as", Err: errors.New("must name a user")})
	}
	if c.SessionLifetime < time.Second {
		err = errors.Join(err, &module.SettingError{Key: "session_lifetime", Err: errors.New("must be at least 1s")})
	}
	return err
}

type authenticator struct {
	host     module.Host
	settings *Config
	// hashing bounds the logins under way, each of which takes a CPU.
	hashing chan struct{}
}

// Start fails for a file that the operator must mend.
func (a *authenticator) Start(context.Context) error {
	_, err := readHashes(a.settings.File)
	return err
}

func (a *authenticator) Stop(context.Context) error { return nil }

func (a *authenticator) Authenticate(ctx context.Context, shown module.Credential) (module.Principal, error) {
	if shown.Kind != module.CredentialPassword {
		return module.Principal{}, module.ErrNotMine
	}
	select {
	case a.hashing <- struct{}{}:
		defer func() { <-a.hashing }()
	case <-ctx.Done():
		return module.Principal{}, ctx.Err()
	}
	hashes, err := readHashes(a.settings.File)
	if a.host.ReportHealth(err); err != nil {
		return module.Principal{}, err // the client may try again
	}
	hash, known := hashes[shown.Username]
	if !known {
		return module.Principal{}, module.ErrNotMine
	}
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(shown.Secret)) != nil {
		return module.Principal{}, module.ErrBadCredential
	}
	return module.Principal{ActAs: a.settings.ActAs, ExpiresAt: time.Now().Add(a.settings.SessionLifetime)}, nil
}
