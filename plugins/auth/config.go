// Package auth holds Galgo's standard auth modules.
//
// Users live only in the host's state store, whose versions settle races between
// nodes. What is kept in memory, the hashes under way and an issuer's keys, is
// under the lock of its verifier or cache.
package auth

import (
	"errors"
	"fmt"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Builtin returns the module of `auth "builtin"` blocks, which keeps users in
// the broker's own catalog.
func Builtin() module.Factory {
	return module.NewAuth("builtin", "Keeps users, their permissions and their tokens in the broker.",
		func() *BuiltinConfig { return &BuiltinConfig{} }, newBuiltin)
}

// BuiltinConfig holds the settings of an `auth "builtin"` block. A field that
// is set replaces what the broker has stored, and an empty one keeps it.
type BuiltinConfig struct {
	RootUsername string        `setting:"root_username" help:"The name of the root user, 3 to 50 bytes. If unset, the stored name stays; the first is \"galgo\"."`
	RootPassword module.Secret `setting:"root_password" env:"GALGO_ROOT_PASSWORD" help:"The password of the root user, 3 to 100 bytes. If unset, the stored password stays; the first start generates one, in root-credentials.json."`
}

// Validate checks that a client could send the name and the password.
func (c *BuiltinConfig) Validate() error {
	return errors.Join(
		checkText("root_username", c.RootUsername, usernameRule),
		checkText("root_password", string(c.RootPassword), passwordRule),
	)
}

func checkText(key, text string, rule textRule) error {
	if text == "" || rule.allows(text) {
		return nil
	}
	return &module.SettingError{Key: key, Err: fmt.Errorf("must be %d to %d bytes of UTF-8", rule.shortest, rule.longest)}
}
