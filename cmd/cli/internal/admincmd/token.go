package admincmd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/wire"
)

type tokenView struct {
	Name string `json:"name"`
	// ExpiresAt is nil if it never does.
	ExpiresAt *time.Time `json:"expires_at"`
	// Token is only in that of a new one.
	Token string `json:"token,omitempty"`
}

func viewOfToken(t wire.Token) tokenView {
	if t.ExpiresAt == 0 {
		return tokenView{Name: t.Name}
	}
	return tokenView{Name: t.Name, ExpiresAt: new(timeOf(t.ExpiresAt))}
}

func (v tokenView) expiry() string {
	switch {
	case v.ExpiresAt == nil:
		return "never"
	case v.ExpiresAt.Before(time.Now()):
		return kit.Time(*v.ExpiresAt) + " (expired)"
	}
	return kit.Time(*v.ExpiresAt)
}

func tokenList() action {
	return action{
		use: "list", short: "List your tokens", prints: true,
		example: "  galgo token list",
		run: func(c *call) error {
			tokens, err := c.broker.Tokens(c.ctx)
			if err != nil {
				return err
			}
			slices.SortFunc(tokens, func(a, b wire.Token) int { return strings.Compare(a.Name, b.Name) })
			views := viewsOf(tokens, viewOfToken)
			return show(c, views, func(t *kit.Table) {
				t.Row("TOKEN", "EXPIRES")
				for _, token := range views {
					t.Row(token.Name, token.expiry())
				}
			})
		},
	}
}

func tokenCreate() action {
	var expires string
	var lifetime time.Duration
	return action{
		use: "create NAME", short: "Create a token that logs in as you, and print it once", prints: true,
		example: `  galgo token create deploy --expires 30d
  galgo token create laptop --user billing | galgo context save billing --addr 127.0.0.1:8090 --token-stdin`,
		flags: func(cmd *cobra.Command, _ *kit.Connection) {
			cmd.Flags().StringVar(&expires, "expires", "never", "let it expire after this `DURATION`, such as 12h or 30d")
		},
		check: func(*call) error {
			if lifetime, _ = arg.ParseDuration(expires); lifetime <= 0 && !strings.EqualFold(expires, "never") {
				return kit.Usagef("--expires is never, or a duration such as 12h or 30d, not %q", expires)
			}
			return nil
		},
		run: func(c *call) (err error) {
			view := tokenView{Name: c.args[0]}
			if lifetime > 0 {
				view.ExpiresAt = new(time.Now().Add(lifetime).UTC().Truncate(time.Second))
			}
			if view.Token, err = c.broker.CreateToken(c.ctx, view.Name, lifetime); err != nil {
				return err
			}
			c.say("created token %s, which expires %s; it is not shown again", view.Name, view.expiry())
			if c.asJSON {
				return kit.PrintJSON(c.cmd.OutOrStdout(), view)
			}
			_, err = fmt.Fprintln(c.cmd.OutOrStdout(), view.Token)
			return err
		},
	}
}

func tokenDelete() action {
	return action{
		use: "delete TOKEN", short: "Delete one of your tokens by its name, and end its sessions", destroys: true,
		example: "  galgo token delete deploy",
		run: func(c *call) error {
			tokens, err := c.broker.Tokens(c.ctx)
			if err != nil {
				return err
			}
			// The argument is not repeated, as it may be the secret itself.
			if !slices.ContainsFunc(tokens, func(t wire.Token) bool { return t.Name == c.args[0] }) {
				return kit.Failf(kit.ExitNotFound, "you have no token of that name; `galgo token list` shows yours")
			}
			if err := c.confirm("delete token "+c.args[0], "which ends the sessions that it opened"); err != nil {
				return err
			}
			return c.done(c.broker.DeleteToken(c.ctx, c.args[0]), "deleted token %s", c.args[0])
		},
	}
}
