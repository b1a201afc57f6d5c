package dispatch

import (
	"github.com/galgo-mq/galgo/broker/internal/catalog"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// users returns the module that keeps them. Calling it may wait.
func (r *Request) users() (module.UserManager, error) {
	if r.yield(); r.client.Auths.Suspended() {
		return nil, wire.StatusNotAccepted
	}
	if users, _ := r.client.Auths.UserManager(); users != nil {
		return users, nil
	}
	return nil, wire.StatusFeatureUnavailable
}

// isKept says whether the session's user is one of the user manager's. Another
// module's ids and names mean other people.
func (r *Request) isKept() bool {
	_, keeper := r.client.Auths.UserManager()
	return r.session.Auth == keeper
}

func (r *Request) isSelf(user wire.Identifier) bool {
	self := r.session.Principal()
	return r.isKept() && (user == wire.Identifier{ID: self.UserID} || user.Name != "" && user.Name == self.Name)
}

func (r *Request) describeUser(user *module.User) *wire.UserDetails {
	details := &wire.UserDetails{
		User:        wire.User{ID: user.ID, CreatedAt: micros(user.CreatedAt), Status: wire.UserActive, Name: user.Name},
		Permissions: permissionsOf(r.caller.Catalog.View(), user.Grants),
	}
	if user.Inactive {
		details.Status = wire.UserInactive
	}
	return details
}

func getUser(r *Request, ref *wire.UserRef) error {
	users, err := r.users()
	if err != nil {
		return err
	}
	user, err := users.User(r.life, ref.User)
	if err != nil {
		return err
	}
	return r.respond(r.describeUser(&user))
}

func listUsers(r *Request) error {
	users, err := r.users()
	if err != nil {
		return err
	}
	all, err := users.Users(r.life)
	if err != nil {
		return err
	}
	var list wire.UserList
	for _, user := range all {
		user.Grants = nil
		list = append(list, r.describeUser(&user).User)
	}
	return r.respond(&list)
}

func createUser(r *Request, body *wire.CreateUser) error {
	users, err := r.users()
	if err != nil {
		return err
	}
	if _, err := r.client.Policy.Create(wire.ScopeUser, body.Options); err != nil {
		return err
	}
	if body.Status != wire.UserActive && body.Status != wire.UserInactive {
		return wire.StatusInvalidUserStatus
	}
	user := module.User{Name: body.Name, Inactive: body.Status == wire.UserInactive}
	if user.Grants, err = r.grantsOf(body.Permissions); err != nil {
		return err
	}
	if user, err = users.CreateUser(r.receiptContext(), user, module.Secret(body.Password)); err == nil {
		r.created = r.describeUser(&user)
	}
	return err
}

func showCreatedUser(r *Request, body *wire.CreateUser, created catalog.Outcome) error {
	if !created.Repeat && r.created != nil {
		return r.respond(r.created)
	}
	err := getUser(r, &wire.UserRef{User: wire.Identifier{Name: body.Name}})
	if isMissing(err) {
		return wire.StatusAlreadyApplied
	}
	return err
}

func updateUser(r *Request, body *wire.UpdateUser) error {
	if _, err := r.client.Policy.Update(&wire.Update{Scope: wire.ScopeUser, Set: body.Options}, nil, r.dialect); err != nil {
		return err
	}
	if body.Status > wire.UserInactive {
		return wire.StatusInvalidUserStatus
	}
	return r.updateUser(body.User, body.Name, body.Status)
}

func (r *Request) updateUser(user wire.Identifier, name string, status wire.UserStatus) error {
	users, err := r.users()
	if err != nil {
		return err
	}
	target, err := users.User(r.life, user)
	if err != nil {
		return err
	}
	// Certificates, outside tokens and modules find their user by its name, so
	// giving it another is like giving its rights away. The module guards root.
	const root = 0
	if name != "" && name != target.Name && target.ID != root {
		if _, err := r.grantsOf(permissionsOf(r.view, target.Grants)); err != nil {
			return err
		}
	}
	user = wire.Identifier{ID: target.ID}
	return users.UpdateUser(r.receiptContext(), user, module.UserUpdate{Name: name, Status: status, BySelf: r.isSelf(user)})
}

func updatePermissions(r *Request, body *wire.UpdatePermissions) error {
	users, err := r.users()
	if err != nil {
		return err
	}
	grants, err := r.grantsOf(body.Permissions)
	if err != nil {
		return err
	}
	return users.SetGrants(r.receiptContext(), body.User, grants)
}

func changePassword(r *Request, body *wire.ChangePassword) error {
	users, err := r.users()
	if err != nil {
		return err
	}
	return users.ChangePassword(r.receiptContext(), body.User, module.Secret(body.Current), module.Secret(body.New))
}

func deleteUser(r *Request, ref *wire.UserRef) error {
	users, err := r.users()
	if err != nil {
		return err
	}
	return users.DeleteUser(r.receiptContext(), ref.User)
}
