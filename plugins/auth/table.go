package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const userPrefix = "user/"

// userKey pads the id so that the store lists users in its order.
func userKey(id uint32) string      { return fmt.Sprintf(userPrefix+"%010d", id) }
func nameKey(name string) string    { return "name/" + name }
func tokenKey(digest string) string { return "token/" + digest }

// table lays users out in the state store:
//
//	user/0000000007   the record
//	name/NAME         "7"
//	token/SHA256      "7"
//
// The last two are indexes. They change in the same commit as the record, and
// claiming an absent key is what makes an id or a name unique. A user that is
// not there is [wire.StatusNotFound].
type table struct {
	state module.StateStore
}

func (u *user) indexKeys() []string {
	if u == nil {
		return nil
	}
	keys := []string{nameKey(u.Name)}
	for _, held := range u.Tokens {
		keys = append(keys, tokenKey(held.Digest))
	}
	return keys
}

func (t table) find(ctx context.Context, who wire.Identifier) (user, error) {
	if who.Name == "" {
		return t.byID(ctx, who.ID)
	}
	return t.byName(ctx, who.Name)
}

func (t table) byID(ctx context.Context, id uint32) (user, error) {
	entry, err := t.get(ctx, userKey(id))
	if err != nil {
		return user{}, err
	}
	return decodeUser(entry)
}

func (t table) byName(ctx context.Context, name string) (user, error) {
	if !usernameRule.allows(name) { // It may not even be a legal key.
		return user{}, wire.StatusNotFound
	}
	return t.byIndex(ctx, nameKey(name))
}

func (t table) byIndex(ctx context.Context, key string) (user, error) {
	entry, err := t.get(ctx, key)
	if err != nil {
		return user{}, err
	}
	id, err := strconv.ParseUint(string(entry.Value), 10, 32)
	if err != nil {
		return user{}, fmt.Errorf("an index of the users is damaged: %w", err)
	}
	row, err := t.byID(ctx, uint32(id))
	// Between the two reads, the id may have passed to another user.
	if err == nil && !slices.Contains(row.indexKeys(), key) {
		return user{}, wire.StatusNotFound
	}
	return row, err
}

func (t table) get(ctx context.Context, key string) (module.Entry, error) {
	entry, err := t.state.Get(ctx, key)
	switch {
	case err != nil:
		return module.Entry{}, fmt.Errorf("reading a user: %w", err)
	case entry.Version == 0:
		return module.Entry{}, wire.StatusNotFound
	}
	entry.Key = key
	return entry, nil
}

func (t table) records(ctx context.Context) ([]module.Entry, error) {
	entries, err := t.state.List(ctx, userPrefix)
	if err != nil {
		return nil, fmt.Errorf("listing the users: %w", err)
	}
	return entries, nil
}

func (t table) lowestFreeID(ctx context.Context) (uint32, error) {
	entries, err := t.records(ctx)
	if err != nil {
		return 0, err
	}
	id := uint32(0)
	for int(id) < len(entries) && entries[id].Key == userKey(id) {
		id++
	}
	return id, nil
}

// replace commits after in the place of before, with their indexes and with
// what change does to sessions. A nil before creates and a nil after deletes.
// It returns [module.ErrConflict] if another writer came first.
func (t table) replace(ctx context.Context, before, after *user, change module.Change) error {
	if after == nil {
		change.Delete = append(change.Delete, module.Entry{Key: userKey(before.ID), Version: before.version})
	} else {
		value, err := after.encode()
		if err != nil {
			return err
		}
		change.Put = append(change.Put, module.Entry{Key: userKey(after.ID), Value: value, Version: after.version})
	}

	had, has := before.indexKeys(), after.indexKeys()
	for _, key := range has {
		if !slices.Contains(had, key) {
			change.Put = append(change.Put, module.Entry{Key: key, Value: strconv.AppendUint(nil, uint64(after.ID), 10)})
		}
	}
	for _, key := range had {
		if slices.Contains(has, key) {
			continue
		}
		switch entry, err := t.get(ctx, key); {
		case err == nil:
			change.Delete = append(change.Delete, module.Entry{Key: key, Version: entry.Version})
		case !errors.Is(err, wire.StatusNotFound):
			return err
		}
	}

	if _, err := t.state.Commit(ctx, change); err != nil {
		return fmt.Errorf("storing a user: %w", err)
	}
	return nil
}
