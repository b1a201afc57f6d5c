package module

import (
	"context"
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// UserManager is an [Authenticator] that also keeps users and their tokens.
// The first one in the configuration serves the protocol's commands for them,
// once the broker has checked the caller's rights.
//
// An error that wraps a [wire.Status] is the client's answer; a missing user or
// token is wire.StatusNotFound. A method that writes makes exactly one
// successful [StateStore.Commit], with the ctx that it was given. That carries
// the request's receipt, so a repeated request is not applied twice.
type UserManager interface {
	Authenticator
	// Users returns every user, in order of id.
	Users(ctx context.Context) ([]User, error)
	User(ctx context.Context, user wire.Identifier) (User, error)
	// CreateUser picks the user's ID and CreatedAt.
	CreateUser(ctx context.Context, user User, password Secret) (User, error)
	UpdateUser(ctx context.Context, user wire.Identifier, update UserUpdate) error
	// SetGrants replaces all of a user's grants.
	SetGrants(ctx context.Context, user wire.Identifier, grants []Grant) error
	ChangePassword(ctx context.Context, user wire.Identifier, current, next Secret) error
	DeleteUser(ctx context.Context, user wire.Identifier) error

	Tokens(ctx context.Context, userID uint32) ([]Token, error)
	CreateToken(ctx context.Context, userID uint32, token Token) (Secret, error)
	DeleteToken(ctx context.Context, userID uint32, name string) error
}

// PasswordSetter is what a [UserManager] also implements for `galgo apply` to
// manage its passwords. Its commit carries no receipt.
type PasswordSetter interface {
	// SetPassword says whether the user has another password. If so, and unless
	// dryRun is set, it replaces that and ends the sessions that it opened.
	SetPassword(ctx context.Context, user wire.Identifier, password Secret, dryRun bool) (differed bool, err error)
}

// User is one user of a [UserManager].
type User struct {
	ID        uint32
	Name      string
	CreatedAt time.Time
	Inactive  bool
	Grants    []Grant
}

// UserUpdate changes a user's name and status, unless they are zero.
type UserUpdate struct {
	Name   string
	Status wire.UserStatus
	// BySelf says that the caller is that user.
	BySelf bool
}

// Token is a personal access token, without its secret.
type Token struct {
	Name string
	// ExpiresAt is zero if it never does.
	ExpiresAt time.Time
}
