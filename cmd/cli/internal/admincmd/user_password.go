package admincmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/inventory"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func addPasswordStdin(cmd *cobra.Command, _ *kit.Connection) {
	cmd.Flags().Bool("password-stdin", false, "read the new password from the first line of standard input, instead of asking for it")
}

func checkPasswordSource(c *call) error {
	if piped, _ := c.cmd.Flags().GetBool("password-stdin"); !piped && !kit.IsTyped(c.cmd.InOrStdin()) {
		return kit.Usagef("pipe the new password in with --password-stdin, or run this at a terminal; --password is for your own login")
	}
	return nil
}

func (c *call) readNewPassword() (string, error) {
	password, err := kit.ReadSecret(c.cmd, "new password")
	if err != nil || !kit.IsTyped(c.cmd.InOrStdin()) {
		return password, err
	}
	again, err := kit.ReadSecret(c.cmd, "new password, again")
	if err == nil && again != password {
		err = errors.New("the two passwords differ, so nothing was changed")
	}
	return password, err
}

func userCreate() action {
	var texts []string
	var grants []module.NamedGrant
	return action{
		use: "create NAME", short: "Create a user",
		long: "Create a user. It has no rights but those of --grant; `galgo grant add --help` lists them.",
		example: `  galgo user create billing --grant "read_topics on shop/orders"
  galgo user create monitor --password-stdin --grant read_servers < password.txt`,
		flags: func(cmd *cobra.Command, connection *kit.Connection) {
			addPasswordStdin(cmd, connection)
			cmd.Flags().StringArrayVar(&texts, "grant", nil, "give it `\"RIGHT... [on STREAM[/TOPIC]]\"`; may be repeated")
		},
		check: func(c *call) error {
			for _, text := range texts {
				grant, err := module.ParseGrant(text)
				if err != nil {
					return kit.Usagef("--grant %q: %w", text, err)
				}
				grants = append(grants, grant)
			}
			return checkPasswordSource(c)
		},
		run: func(c *call) (err error) {
			user, now := wire.CreateUser{Name: c.args[0], Permissions: &wire.Permissions{}}, inventory.New(c.broker)
			for _, grant := range grants {
				held, err := c.rightsOver(now, user.Permissions, inventory.PlaceOf(grant))
				if err != nil {
					return err
				}
				*held |= grant.Rights
			}
			if user.Password, err = c.readNewPassword(); err != nil {
				return err
			}
			if _, err = c.broker.CreateUser(c.ctx, user); len(grants) == 0 {
				return c.done(err, "created user %s, with no rights; `galgo grant add` gives it some", user.Name)
			}
			return c.done(err, "created user %s", user.Name)
		},
	}
}

func userPassword() action {
	return action{
		use: "password [USER]", short: "Set a user's password; by default, your own", flags: addPasswordStdin, check: checkPasswordSource,
		long: `Set a user's password, and end the sessions that the old one opened. To set
another's takes manage_users and all of that user's rights. Only the root user
can change its own; ` + "`galgo data reset-root-password`" + ` replaces a lost one.`,
		example: `  galgo user password
  galgo user password billing --password-stdin < password.txt`,
		run: func(c *call) error {
			user, err := c.user(c.optional(0))
			if err != nil {
				return err
			}
			me, err := c.broker.Me(c.ctx)
			if err != nil {
				return err
			}
			password, err := c.readNewPassword()
			if err != nil {
				return err
			}
			if current := c.connection.LoginPassword(); user.ID == me.UserID && current != "" {
				err = c.broker.ChangePassword(c.ctx, user.Name, current, password)
				return c.done(err, "changed the password of %s; change it too wherever you keep it, as in a context", user.Name)
			}
			_, err = c.broker.SetPassword(c.ctx, wire.SetPassword{User: user.Name, Password: password})
			if user.ID == me.UserID && (errors.Is(err, wire.StatusUnauthorized) || errors.Is(err, wire.StatusCannotModifyRoot)) {
				return kit.Failf(kit.ExitDenied, "to change your own password, log in with the current one")
			}
			return c.done(err, "changed the password of %s", user.Name)
		},
	}
}
