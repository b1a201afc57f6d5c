package module

import (
	"context"
	"errors"
)

// StateStore is a small key-value store kept in the broker's catalog. A key is
// 1 to 255 bytes of UTF-8, a value at most 256 KiB, and an instance's store at
// most 64 MiB. Values that it returns must not be changed.
type StateStore interface {
	// Get returns the entry at key. Its Version is 0 if there is none.
	Get(ctx context.Context, key string) (Entry, error)
	// List returns the entries whose keys start with prefix, in key order.
	List(ctx context.Context, prefix string) ([]Entry, error)
	// Commit makes a change durable, whole or not at all, and returns the
	// version of what it put. It returns [ErrConflict] if an entry of the
	// change is no longer at its Version.
	Commit(ctx context.Context, change Change) (version uint64, err error)
	// Watch returns a channel that receives after the store changes, until ctx
	// is done. Changes that come close together may share one signal.
	Watch(ctx context.Context) <-chan struct{}
}

// Entry is one key of a [StateStore].
type Entry struct {
	Key     string
	Value   []byte
	Version uint64
}

// Change is one write to a [StateStore], of at most 2 MiB.
type Change struct {
	// Each entry names the Version that its key must be at: 0 for absent.
	Put, Delete []Entry

	// Refresh and Revoke reach the sessions that this auth instance opened, in
	// the same step as the entries, so that no crash can come between. A login
	// that is under way is authenticated again.
	//
	// Refresh gives a user's sessions a new Name and Grants.
	Refresh []Principal
	Revoke  []Revocation
	// RevokeAll ends them all, with those that it vouched for by [Principal.ActAs].
	RevokeAll bool
}

// Revocation ends sessions of a user.
type Revocation struct {
	UserID uint32
	// Proof, unless empty, limits it to the sessions with that [Principal.Proof].
	Proof string
	// SpareCaller keeps the session whose request a [UserManager] is serving.
	SpareCaller bool
}

// The refusals of a [StateStore].
var (
	ErrConflict  = errors.New("the entry has changed since it was read")
	ErrStateFull = errors.New("the change exceeds a bound of the module's state")
)
