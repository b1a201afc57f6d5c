package shape

import (
	"cmp"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Login is a user's name and password.
type Login struct {
	Username string `json:"username"`
	Password string `json:"password"`
}

// Secret is a token, in a request or a reply.
type Secret struct {
	Token string `json:"token"`
}

// Identity answers a login.
type Identity struct {
	UserID      uint32      `json:"user_id"`
	AccessToken AccessToken `json:"access_token"`
}

// AccessToken is a bearer for further requests.
type AccessToken struct {
	Token  string `json:"token"`
	Expiry uint64 `json:"expiry" doc:"In seconds since 1970, unlike other times."`
}

// CreateUser asks for a user.
type CreateUser struct {
	Login
	Status      string       `json:"status" enum:"active inactive"`
	Permissions *Permissions `json:"permissions"`
	Options     GivenOptions `json:"options,omitempty"`
}

// Wire returns the request.
func (r *CreateUser) Wire() (*wire.CreateUser, error) {
	options, err := r.Options.list()
	user := &wire.CreateUser{Name: r.Username, Password: r.Password, Status: wire.UserActive, Permissions: r.Permissions.Wire(), Options: options}
	if r.Status == "inactive" {
		user.Status = wire.UserInactive
	}
	return user, cmp.Or(checkName(wire.StatusInvalidUsername, r.Username), checkName(wire.StatusInvalidPassword, r.Password), err)
}

// SetPermissions replaces all of a user's rights.
type SetPermissions struct {
	Permissions *Permissions `json:"permissions"`
}

// ChangePassword needs the current password, whoever asks.
type ChangePassword struct {
	Current string `json:"current_password"`
	New     string `json:"new_password"`
}

// Wire returns the request.
func (r *ChangePassword) Wire(user wire.UserRef) (*wire.ChangePassword, error) {
	if !IsName(r.Current) {
		return nil, fault.New(wire.StatusInvalidCredentials, "current_password is wrong")
	}
	return &wire.ChangePassword{UserRef: user, Current: r.Current, New: r.New}, checkName(wire.StatusInvalidPassword, r.New)
}

// User describes a user.
type User struct {
	ID        uint32  `json:"id"`
	CreatedAt uint64  `json:"created_at"`
	Status    string  `json:"status" enum:"active inactive"`
	Username  string  `json:"username"`
	Options   Options `json:"options"`
}

func userOf(u *wire.User) User {
	return User{u.ID, u.CreatedAt, nameOf(u.Status, wire.UserActive, "active", "inactive"), u.Name, optionsOf(u.Options, u.Derived)}
}

// UsersOf converts a reply.
func UsersOf(list *wire.UserList) []User { return convert(*list, userOf) }

// UserDetails describes a user and its rights.
type UserDetails struct {
	User
	Permissions *Permissions `json:"permissions"`
}

// UserDetailsOf converts a reply.
func UserDetailsOf(u *wire.UserDetails) UserDetails {
	return UserDetails{userOf(&u.User), permissionsOf(u.Permissions)}
}

// CreateToken asks for a personal access token.
type CreateToken struct {
	Name   string `json:"name"`
	Expiry uint64 `json:"expiry" doc:"Its lifetime in microseconds; 0 or 2^64-1 for ever."`
}

// Wire returns the request.
func (r *CreateToken) Wire() (*wire.CreateToken, error) {
	return &wire.CreateToken{Name: r.Name, LifetimeMicros: r.Expiry}, checkName(wire.StatusInvalidTokenName, r.Name)
}

// SecretOf converts a reply.
func SecretOf(t *wire.TokenSecret) Secret { return Secret{t.Secret} }

// Token describes a personal access token.
type Token struct {
	Name     string  `json:"name"`
	ExpiryAt *uint64 `json:"expiry_at"`
}

// TokensOf converts a reply.
func TokensOf(list *wire.TokenList) []Token {
	return convert(*list, func(t *wire.Token) Token { return Token{t.Name, nullIf(t.ExpiresAt, 0)} })
}

func nullIf[T comparable](value, none T) *T {
	if value == none {
		return nil
	}
	return &value
}
