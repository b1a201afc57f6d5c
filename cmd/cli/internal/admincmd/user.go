package admincmd

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type userView struct {
	Name      string    `json:"name"`
	ID        uint32    `json:"id"`
	Active    bool      `json:"active"`
	CreatedAt time.Time `json:"created_at"`
	// Grants is only in that of one user.
	Grants []grantView `json:"grants,omitzero"`
}

func viewOfUser(u wire.User) userView {
	return userView{Name: u.Name, ID: u.ID, Active: u.Status == wire.UserActive, CreatedAt: timeOf(u.CreatedAt)}
}

func (v userView) status() string {
	if v.Active {
		return "active"
	}
	return "disabled"
}

func (c *call) users() ([]wire.User, error) {
	users, err := c.broker.Users(c.ctx)
	slices.SortFunc(users, func(a, b wire.User) int { return strings.Compare(a.Name, b.Name) })
	return users, err
}

// user returns the caller for an empty name.
func (c *call) user(name string) (wire.UserDetails, error) {
	if name != "" {
		return c.broker.User(c.ctx, name)
	}
	me, err := c.broker.Me(c.ctx)
	if err != nil {
		return wire.UserDetails{}, err
	}
	user, err := c.broker.UserByID(c.ctx, me.UserID)
	if errors.Is(err, wire.StatusNotFound) {
		err = kit.Failf(kit.ExitNotFound, "you are logged in at %s by an outside identity, for which the broker keeps no user", c.connection.Where())
	}
	return user, err
}

func userList() action {
	return action{
		use: "list", short: "List the users", prints: true,
		example: "  galgo user list",
		run: func(c *call) error {
			users, err := c.users()
			if err != nil {
				return err
			}
			views := viewsOf(users, viewOfUser)
			return show(c, views, func(t *kit.Table) {
				t.Row("USER", "ID", "STATUS", "CREATED")
				for _, u := range views {
					t.Row(u.Name, u.ID, u.status(), kit.Time(u.CreatedAt))
				}
			})
		},
	}
}

func userShow() action {
	return action{
		use: "show [USER]", short: "Show a user and its rights; by default, yourself", prints: true,
		example: `  galgo user show billing
  galgo user show --context prod`,
		run: func(c *call) error {
			user, err := c.user(c.optional(0))
			if err != nil {
				return err
			}
			view := viewOfUser(user.User)
			if view.Grants, err = c.viewsOfGrants(inventory.New(c.broker), user); err != nil {
				return err
			}
			return show(c, view, func(t *kit.Table) {
				t.Row("user", view.Name)
				t.Row("id", view.ID)
				t.Row("status", view.status())
				t.Row("created", kit.Time(view.CreatedAt))
				t.Row("broker", c.connection.Where())
				for _, grant := range view.Grants {
					t.Row("grant", grant.text)
				}
			})
		},
	}
}

func userRename() action {
	return action{
		use: "rename USER NAME", short: "Give a user another name",
		example: "  galgo user rename billing invoicing",
		run: func(c *call) error {
			return c.done(c.broker.RenameUser(c.ctx, c.args[0], c.args[1]), "renamed user %s to %s", c.args[0], c.args[1])
		},
	}
}

func userDisable() action {
	return action{
		use: "disable USER", short: "End a user's sessions and keep it out, until it is enabled",
		example: "  galgo user disable billing",
		run: func(c *call) error {
			return c.done(c.broker.SetUserStatus(c.ctx, c.args[0], wire.UserInactive), "disabled user %s", c.args[0])
		},
	}
}

func userEnable() action {
	return action{
		use: "enable USER", short: "Let a disabled user log in again",
		example: "  galgo user enable billing",
		run: func(c *call) error {
			return c.done(c.broker.SetUserStatus(c.ctx, c.args[0], wire.UserActive), "enabled user %s", c.args[0])
		},
	}
}

func userDelete() action {
	return action{
		use: "delete USER", short: "Delete a user, with its rights, tokens and sessions", destroys: true,
		example: "  galgo user delete billing",
		run: func(c *call) error {
			if _, err := c.user(c.args[0]); err != nil {
				return err
			}
			if err := c.confirm("delete user "+c.args[0], "with its rights, tokens and sessions"); err != nil {
				return err
			}
			return c.done(c.broker.DeleteUser(c.ctx, c.args[0]), "deleted user %s", c.args[0])
		},
	}
}
