package auth

import (
	"context"
	"errors"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (b *builtin) Users(ctx context.Context) ([]module.User, error) {
	entries, err := b.table().records(ctx)
	if err != nil {
		return nil, err
	}
	users := make([]module.User, len(entries))
	for i, entry := range entries {
		row, err := decodeUser(entry)
		if err != nil {
			return nil, err
		}
		users[i] = row.describe()
	}
	return users, nil
}

func (b *builtin) User(ctx context.Context, who wire.Identifier) (module.User, error) {
	row, err := b.table().find(ctx, who)
	if err != nil {
		return module.User{}, err
	}
	return row.describe(), nil
}

func (b *builtin) CreateUser(ctx context.Context, wanted module.User, password module.Secret) (module.User, error) {
	switch {
	case !usernameRule.allows(wanted.Name):
		return module.User{}, wire.StatusInvalidUsername
	case !passwordRule.allows(string(password)):
		return module.User{}, wire.StatusInvalidPassword
	case len(wanted.Grants) > maxGrants:
		return module.User{}, errTooManyGrants
	}
	hash, err := b.passwords.hash(ctx, password)
	if err != nil {
		return module.User{}, err
	}
	row := user{Name: wanted.Name, Password: hash, Inactive: wanted.Inactive, Grants: convertGrants[grant](wanted.Grants)}
	err = b.write(ctx, func() (err error) {
		if row.ID, err = b.table().lowestFreeID(ctx); err != nil {
			return err
		}
		if err := b.checkNameIsFree(ctx, &row); err != nil {
			return err
		}
		switch {
		case row.ID == rootID: // Whoever took this id would have every right.
			return errors.New("the root user's record is missing")
		case row.ID >= maxUsers:
			return wire.StatusTooManyUsers
		}
		row.CreatedAt = time.Now().UnixMicro()
		return b.table().replace(ctx, nil, &row, module.Change{})
	})
	if err != nil {
		return module.User{}, whenFull(err, wire.StatusTooManyUsers)
	}
	return row.describe(), nil
}

// checkNameIsFree also holds a configured root username for the root user,
// which takes it back at the next start.
func (b *builtin) checkNameIsFree(ctx context.Context, row *user) error {
	if row.Name == b.settings.RootUsername && row.ID != rootID {
		return wire.StatusUserExists
	}
	switch holder, err := b.table().byName(ctx, row.Name); {
	case errors.Is(err, wire.StatusNotFound):
		return nil
	case err == nil && holder.ID != row.ID:
		return wire.StatusUserExists
	default:
		return err
	}
}

func (b *builtin) UpdateUser(ctx context.Context, who wire.Identifier, update module.UserUpdate) error {
	var renamesRoot bool
	err := b.edit(ctx, who, func(row *user, sessions *module.Change) error {
		renames := update.Name != "" && update.Name != row.Name
		renamesRoot = renames && row.ID == rootID
		switch {
		case renames && !usernameRule.allows(update.Name):
			return wire.StatusInvalidUsername
		case update.Status > wire.UserInactive:
			return wire.StatusInvalidUserStatus
		case renamesRoot && !update.BySelf, row.ID == rootID && update.Status == wire.UserInactive:
			return wire.StatusCannotModifyRoot
		}
		if update.Status != 0 {
			row.Inactive = update.Status == wire.UserInactive
		}
		if renames {
			row.Name = update.Name
			if err := b.checkNameIsFree(ctx, row); err != nil {
				return err
			}
		}
		if row.Inactive {
			sessions.Revoke = []module.Revocation{{UserID: row.ID}}
		} else if renames {
			sessions.Refresh = []module.Principal{row.principal("")}
		}
		return nil
	})
	if err == nil && renamesRoot {
		b.rootRenamed(ctx, update.Name)
	}
	return err
}

func (b *builtin) SetGrants(ctx context.Context, who wire.Identifier, grants []module.Grant) error {
	return b.edit(ctx, who, func(row *user, sessions *module.Change) error {
		switch {
		case row.ID == rootID:
			return wire.StatusCannotChangePermissions
		case len(grants) > maxGrants:
			return errTooManyGrants
		}
		row.Grants = convertGrants[grant](grants)
		sessions.Refresh = []module.Principal{row.principal("")}
		return nil
	})
}

func (b *builtin) ChangePassword(ctx context.Context, who wire.Identifier, current, next module.Secret) error {
	checked, err := b.table().find(ctx, who)
	if err != nil {
		return err
	}
	if !passwordRule.allows(string(next)) {
		return wire.StatusInvalidPassword
	}
	// Both hashes come before the write, so that other writers do not wait.
	switch proved, err := b.passwords.verify(ctx, checked.Name, checked.Password, current); {
	case err != nil:
		return err
	case !proved:
		return wire.StatusInvalidCredentials
	}
	hash, err := b.passwords.hash(ctx, next)
	if err != nil {
		return err
	}
	err = b.edit(ctx, wire.Identifier{ID: checked.ID}, func(row *user, sessions *module.Change) error {
		// The password may have changed since, or the id have passed to another.
		if row.Password.phc() != checked.Password.phc() {
			return wire.StatusInvalidCredentials
		}
		row.Password = hash
		sessions.Revoke = []module.Revocation{{UserID: row.ID, Proof: proofPassword, SpareCaller: true}}
		return nil
	})
	if err == nil && checked.ID == rootID {
		b.rootPasswordChanged(ctx, next)
	}
	return err
}

func (b *builtin) DeleteUser(ctx context.Context, who wire.Identifier) error {
	return b.write(ctx, func() error {
		row, err := b.table().find(ctx, who)
		switch {
		case err != nil:
			return err
		case row.ID == rootID:
			return wire.StatusCannotDeleteUser
		}
		return b.table().replace(ctx, &row, nil, module.Change{Revoke: []module.Revocation{{UserID: row.ID}}})
	})
}
