package auth

import (
	"context"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

var _ module.PasswordSetter = (*builtin)(nil)

func (b *builtin) SetPassword(ctx context.Context, who wire.Identifier, password module.Secret, dryRun bool) (differed bool, err error) {
	checked, err := b.table().find(ctx, who)
	switch {
	case err != nil:
		return false, err
	case checked.ID == rootID: // Its password is the operator's to set, in the module's block.
		return false, wire.StatusCannotModifyRoot
	case !passwordRule.allows(string(password)):
		return false, wire.StatusInvalidPassword
	}
	same, err := b.passwords.verify(ctx, checked.Name, checked.Password, password)
	if err != nil {
		return false, err
	}
	if same || dryRun {
		return !same, nil
	}
	hash, err := b.passwords.hash(ctx, password)
	if err != nil {
		return false, err
	}
	return true, b.edit(ctx, wire.Identifier{ID: checked.ID}, func(row *user, sessions *module.Change) error {
		if row.CreatedAt != checked.CreatedAt { // The id has passed to another.
			return wire.StatusNotFound
		}
		row.Password = hash
		sessions.Revoke = []module.Revocation{{UserID: row.ID, Proof: proofPassword, SpareCaller: true}}
		return nil
	})
}
