// Package contextcmd is `galgo context`.
package contextcmd

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/contexts"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Command returns the group of commands.
func Command(factories []module.Factory) *cobra.Command {
	group := kit.Group("context", "Save ways to reach brokers, and choose one", saveCommand(factories), listCommand(), useCommand(), unsetCommand(), deleteCommand())
	group.Long = `A context is a broker's address with a login and TLS settings, saved under a name
in ~/.config/galgo/contexts.json, which only you can read.

A command uses the one that --context names. Otherwise, unless --addr or GALGO_ADDR
is set, it uses that of GALGO_CONTEXT, or else the current one.`
	return group
}

// view has no secret.
type view struct {
	Name    string       `json:"name"`
	Current bool         `json:"current"`
	Addr    string       `json:"addr"`
	User    string       `json:"user,omitempty"`
	Login   string       `json:"login,omitempty"`
	TLS     contexts.TLS `json:"tls,omitzero"`
}

func loginOf(c contexts.Context) string {
	switch {
	case c.Token != "":
		return "token"
	case c.Password != "":
		return "password"
	case c.User == "" && c.TLS.Cert != "":
		return "certificate"
	}
	return ""
}

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the contexts, without their secrets",
		Example: "  galgo context list",
		Args:    kit.Arguments(), ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		file, err := contexts.Load()
		if err != nil {
			return err
		}
		views := []view{}
		for _, name := range file.Names() {
			c := file.Contexts[name]
			views = append(views, view{name, name == file.Current, c.Addr, c.User, loginOf(c), c.TLS})
		}
		warnOfVariables(cmd, file.Current)
		if *asJSON {
			return kit.PrintJSON(cmd.OutOrStdout(), views)
		}
		table := kit.NewTable(cmd.OutOrStdout(), "CONTEXT", "CURRENT", "ADDRESS", "USER", "LOGIN")
		for _, v := range views {
			table.Row(v.Name, map[bool]string{true: "*"}[v.Current], v.Addr, v.User, v.Login)
		}
		return table.Flush()
	}
	return cmd
}

func warnOfVariables(cmd *cobra.Command, current string) {
	switch {
	case current == "":
	case os.Getenv("GALGO_ADDR") != "":
		cmd.PrintErrln("note: GALGO_ADDR is set, so the current context is not used")
	case cmp.Or(os.Getenv("GALGO_CONTEXT"), current) != current:
		cmd.PrintErrln("note: GALGO_CONTEXT is set, so the current context is not used")
	}
}

func useCommand() *cobra.Command {
	return &cobra.Command{
		Use: "use NAME", Short: "Make a context the current one",
		Example: "  galgo context use prod",
		Args:    kit.Arguments("NAME"), ValidArgsFunction: kit.CompleteArguments(kit.CompleteContexts),
		RunE: func(cmd *cobra.Command, args []string) error {
			var chosen contexts.Context
			err := contexts.Update(func(file *contexts.File) error {
				var found bool
				if chosen, found = file.Contexts[args[0]]; !found {
					return kit.NoContext(file, args[0])
				}
				file.Current = args[0]
				return nil
			})
			if err == nil {
				cmd.PrintErrf("now using %s, at %s\n", args[0], chosen.Addr)
				warnOfVariables(cmd, args[0])
			}
			return err
		},
	}
}

func unsetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "unset", Short: "Have no current context, so that commands reach the local broker",
		Example: "  galgo context unset",
		Args:    kit.Arguments(), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := contexts.Update(func(file *contexts.File) error {
				file.Current = ""
				return nil
			})
			if err == nil {
				cmd.PrintErrln("there is now no current context")
			}
			return err
		},
	}
}

func deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete NAME", Aliases: []string{"rm"}, Short: "Forget a context, and its password or token",
		Example: "  galgo context delete staging",
		Args:    kit.Arguments("NAME"), ValidArgsFunction: kit.CompleteArguments(kit.CompleteContexts),
	}
	consent := kit.AddYes(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := contexts.Load()
		if err != nil {
			return err
		}
		saved, found := file.Contexts[args[0]]
		if !found {
			return kit.NoContext(file, args[0])
		}
		if err := consent.Confirm(cmd.Context(), "forget the context %s, for %s", args[0], saved.Addr); err != nil {
			return err
		}
		err = contexts.Update(func(file *contexts.File) error {
			if delete(file.Contexts, args[0]); file.Current == args[0] {
				file.Current = ""
			}
			return nil
		})
		if err == nil {
			cmd.PrintErrln("deleted context", args[0])
		}
		return err
	}
	return cmd
}
