package dispatch

import (
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// setPassword needs no receipt, as a repeat finds the password set.
func setPassword(r *Request, body *wire.SetPassword) error {
	users, err := r.users()
	if err != nil {
		return err
	}
	setter, can := users.(module.PasswordSetter)
	switch {
	case !can:
		return wire.StatusFeatureUnavailable
	case body.User == "":
		return wire.StatusInvalidUsername
	}
	target, err := users.User(r.life, wire.Identifier{Name: body.User})
	if err != nil {
		return err
	}
	// Whoever knows a user's password has its rights.
	if _, err := r.grantsOf(permissionsOf(r.view, target.Grants)); err != nil {
		return err
	}
	differed, err := setter.SetPassword(r.life, wire.Identifier{ID: target.ID}, module.Secret(body.Password), body.DryRun)
	if err != nil {
		return err
	}
	return r.respond(&wire.PasswordSet{Differed: differed})
}
