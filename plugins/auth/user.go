package auth

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/galgo-mq/galgo/sdk/module"
)

const (
	rootID = 0
	// userFormat rises only when an older release would misread a record.
	userFormat = 1
)

// user is one row of the user table, stored as JSON under userKey. The root
// user has every right, so none is stored.
type user struct {
	Format   int          `json:"format"`
	ID       uint32       `json:"id"`
	Name     string       `json:"name"`
	Password passwordHash `json:"password_hash"`

	// version is that of the entry that the row was read from.
	version uint64
}

// userKey pads the id so that the store lists users in its order.
func userKey(id uint32) string { return fmt.Sprintf("user/%010d", id) }

func loadUser(ctx context.Context, state module.StateStore, id uint32) (row user, found bool, err error) {
	entry, err := state.Get(ctx, userKey(id))
	if err != nil {
		return user{}, false, fmt.Errorf("reading user %d: %w", id, err)
	}
	if entry.Version == 0 {
		return user{}, false, nil
	}
	// The format comes first: a newer one may spell the rest differently.
	var head struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(entry.Value, &head) == nil && head.Format > userFormat {
		return user{}, false, fmt.Errorf("user %d is stored in format %d and this release reads up to %d; run a newer Galgo", id, head.Format, userFormat)
	}
	if err := json.Unmarshal(entry.Value, &row); err != nil {
		return user{}, false, fmt.Errorf("the record of user %d is damaged: %w", id, err)
	}
	if row.Format != userFormat || len(row.Password.key) == 0 {
		return user{}, false, fmt.Errorf("the record of user %d is damaged: a field is missing", id)
	}
	row.version = entry.Version
	return row, true, nil
}

// storeUser returns [module.ErrConflict] if the row changed after it was read.
func storeUser(ctx context.Context, state module.StateStore, row user, revoke ...module.Revocation) error {
	row.Format = userFormat
	value, err := json.Marshal(row)
	if err == nil {
		_, err = state.Commit(ctx, module.Change{Put: []module.Entry{{Key: userKey(row.ID), Value: value, Version: row.version}}, Revoke: revoke})
	}
	if err != nil {
		return fmt.Errorf("storing user %d: %w", row.ID, err)
	}
	return nil
}
