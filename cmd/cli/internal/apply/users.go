package apply

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const rootID = 0

func (p *planner) planUsers(ctx context.Context) error {
	if len(p.wanted.Users) == 0 && !p.allowed.PruneUsers {
		return nil
	}
	me, err := p.broker.Me(ctx)
	if err != nil {
		return err
	}
	users, err := p.broker.Users(ctx)
	if err != nil {
		return err
	}
	for _, wanted := range p.wanted.Users {
		existing := inventory.Find(users, func(u wire.User) bool { return u.Name == wanted.Name })
		if err := p.planUser(ctx, wanted, existing, existing != nil && existing.ID == me.UserID); err != nil {
			return err
		}
	}
	for _, user := range users {
		switch {
		case !p.allowed.PruneUsers || user.ID == rootID || inventory.Find(p.wanted.Users, func(u config.User) bool { return u.Name == user.Name }) != nil:
		case user.ID == me.UserID:
			p.Notes = append(p.Notes, fmt.Sprintf("user %s has no block, but stays, as it is the one that applies", user.Name))
		default:
			p.deletions = append(p.deletions, Step{"delete user " + user.Name, func(ctx context.Context) error { return p.broker.DeleteUser(ctx, user.Name) }})
		}
	}
	return nil
}

func (p *planner) planUser(ctx context.Context, user config.User, existing *wire.User, isSelf bool) error {
	if existing != nil && existing.ID == rootID {
		p.cannot(`cannot change user %s: it is the root user, which has every right and gets its password from auth "builtin"`, user.Name)
		return nil
	}
	// A grant over nothing is left out, but must not keep others from being taken away.
	asked := inventory.GrantsOf(user.Grants)
	wanted, err := p.lasting(ctx, asked)
	if err != nil {
		return err
	}
	if missing := asked.Minus(wanted); len(missing) > 0 {
		p.cannot("cannot grant user %s %s: there will be no such stream or topic", user.Name, missing)
	}
	if existing == nil {
		p.planNewUser(user, wanted)
		return nil
	}
	steps, err := p.planGrants(ctx, user.Name, wanted, isSelf)
	if err != nil {
		return err
	}
	password, err := p.planPassword(ctx, user, isSelf)
	if err != nil {
		return err
	}
	// A user is shut out before its other changes, and let in after them.
	status := Step{Run: func(ctx context.Context) error { return p.broker.SetUserStatus(ctx, user.Name, statusOf(user)) }}
	switch steps = append(steps, password...); {
	case statusOf(user) == existing.Status:
	case isSelf:
		p.cannot("will not deactivate user %s, which is the one that applies", user.Name)
	case user.Active:
		status.Text = "activate user " + user.Name
		steps = append(steps, status)
	default:
		status.Text = "deactivate user " + user.Name
		steps = append([]Step{status}, steps...)
	}
	if isSelf {
		p.own = steps
	} else {
		p.Steps = append(p.Steps, steps...)
	}
	return nil
}

func statusOf(user config.User) wire.UserStatus {
	if user.Active {
		return wire.UserActive
	}
	return wire.UserInactive
}

func (p *planner) planNewUser(user config.User, wanted grants) {
	text := "create user " + user.Name
	if !user.Active {
		text += ", inactive"
	}
	if user.Password == "" {
		text += ", with no usable password"
	}
	if len(wanted) > 0 {
		text += ", granted " + wanted.String()
	}
	p.Steps = append(p.Steps, Step{text, func(ctx context.Context) error {
		permissions, err := p.permissionsNow(ctx, wanted)
		if err != nil {
			return err
		}
		// Every user has a password. One that nobody knows leaves it its other ways in.
		password := cmp.Or(user.Password, module.Secret(rand.Text()))
		_, err = p.broker.CreateUser(ctx, wire.CreateUser{Name: user.Name, Password: string(password), Status: statusOf(user), Permissions: permissions})
		return err
	}})
}

// permissionsNow reads the ids afresh, as earlier steps have made some.
func (p *planner) permissionsNow(ctx context.Context, named grants) (*wire.Permissions, error) {
	return inventory.New(p.broker).Numbered(ctx, named)
}

func (p *planner) planGrants(ctx context.Context, name string, wanted grants, isSelf bool) ([]Step, error) {
	details, err := p.broker.User(ctx, name)
	if err != nil {
		return nil, err
	}
	current, err := p.now.Named(ctx, details.Permissions)
	if err != nil {
		return nil, err
	}
	if isSelf {
		needed, err := p.lasting(ctx, current)
		if err != nil {
			return nil, err
		}
		// Nobody can give a right that they lack, so there would be no way back.
		if !wanted.Covers(needed) {
			p.cannot("will not take %s from user %s, which is the one that applies: apply as another user", needed.Minus(wanted), name)
			return nil, nil
		}
	}
	var changes []string
	if added := wanted.Minus(current); len(added) > 0 {
		changes = append(changes, "grant "+added.String())
	}
	if removed := current.Minus(wanted); len(removed) > 0 {
		changes = append(changes, "revoke "+removed.String())
	}
	if len(changes) == 0 {
		return nil, nil
	}
	return []Step{{fmt.Sprintf("update user %s: %s", name, strings.Join(changes, "; ")), func(ctx context.Context) error {
		permissions, err := p.permissionsNow(ctx, wanted)
		if err != nil {
			return err
		}
		return p.broker.SetPermissions(ctx, name, permissions)
	}}}, nil
}

func (p *planner) planPassword(ctx context.Context, user config.User, isSelf bool) ([]Step, error) {
	if user.Password == "" {
		return nil, nil
	}
	request := wire.SetPassword{User: user.Name, Password: string(user.Password), DryRun: true}
	differs, err := p.broker.SetPassword(ctx, request)
	switch {
	case errors.Is(err, wire.StatusFeatureUnavailable):
		p.cannot("cannot check the password of user %s: the broker's auth module cannot set passwords", user.Name)
		return nil, nil
	case errors.Is(err, wire.StatusUnauthorized):
		p.cannot("cannot check the password of user %s: that takes manage_users, and every right that it has", user.Name)
		return nil, nil
	case err != nil || !differs:
		return nil, err
	}
	text := "change the password of user " + user.Name
	if isSelf {
		text += ", which is the one that applies: log in with the new one from then on"
	}
	request.DryRun = false
	return []Step{{text, func(ctx context.Context) error {
		_, err := p.broker.SetPassword(ctx, request)
		return err
	}}}, nil
}
