package contextcmd

import (
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/contexts"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/module"
)

var validName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.@-]{0,63}$`)

func saveCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use: "save NAME", Aliases: []string{"add", "create"}, Short: "Save a context, or replace one",
		Long: `Save what the flags say as a context. Variables are not read, and the broker is
not asked: try it with ` + "`galgo user show --context NAME`" + `. A context with no password
or token takes one from GALGO_PASSWORD or GALGO_TOKEN when it is used.`,
		Example: `  galgo context save prod --addr tls://mq1:8443,tls://mq2:8443 --user ops --password-stdin --use
  galgo context save ci --addr mq.internal:8090 --token-stdin < token.txt
  galgo context save edge --addr quic://edge:8080 --tls-ca ca.pem --tls-cert me.pem`,
		Args: kit.Arguments("NAME"), ValidArgsFunction: kit.CompleteArguments(kit.CompleteContexts),
	}
	given, consent := kit.AddBrokerFlags(cmd, factories), kit.AddYes(cmd)
	for _, name := range []string{"addr", "user", "password", "token", "tls-ca", "tls-cert", "tls-key", "tls-server-name"} {
		cmd.Flag(name).Usage, _, _ = strings.Cut(cmd.Flag(name).Usage, " (default $")
	}
	readPassword := cmd.Flags().Bool("password-stdin", false, "read the password from standard input; a terminal hides it")
	readToken := cmd.Flags().Bool("token-stdin", false, "read the token in the same way")
	use := cmd.Flags().Bool("use", false, "also make it the current context")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := args[0]
		if err := check(name, given, *readPassword, *readToken); err != nil {
			return err
		}
		file, err := contexts.Load()
		if err != nil {
			return err
		}
		if old, exists := file.Contexts[name]; exists {
			if err := consent.Confirm(cmd.Context(), "replace the whole context %s, for %s", name, old.Addr); err != nil {
				return err
			}
		}
		saved, err := complete(cmd, given.Context, *readPassword, *readToken)
		if err != nil {
			return err
		}
		err = contexts.Update(func(file *contexts.File) error {
			if file.Contexts[name] = saved; *use {
				file.Current = name
			}
			return nil
		})
		switch {
		case err != nil:
		case *use || file.Current == name:
			cmd.PrintErrf("saved context %s, which is the current one\n", name)
			warnOfVariables(cmd, name)
		default:
			cmd.PrintErrf("saved context %[1]s; name it with --context %[1]s, or run `galgo context use %[1]s`\n", name)
		}
		return err
	}
	return cmd
}

func check(name string, given *kit.Connection, readPassword, readToken bool) error {
	switch byPassword := given.User != "" || given.Password != "" || readPassword; {
	case !validName.MatchString(name):
		return kit.Usagef("%q cannot name a context: use up to 64 letters, digits, dots, dashes and underscores", name)
	case given.Addr == "":
		return kit.Usagef("name the broker with --addr")
	case byPassword && (given.Token != "" || readToken):
		return kit.Usagef("give a token, or a user and a password, not both")
	case readPassword && given.Password != "", readToken && given.Token != "":
		return kit.Usagef("give the secret in a flag or on standard input, not both")
	}
	return given.Check()
}

// complete reads the secret, and makes the paths hold from any directory.
func complete(cmd *cobra.Command, c contexts.Context, readPassword, readToken bool) (_ contexts.Context, err error) {
	for _, path := range []*string{&c.TLS.CA, &c.TLS.Cert, &c.TLS.Key} {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return c, err
			}
		}
	}
	if readPassword {
		c.Password, err = kit.ReadSecret(cmd, "password")
	} else if readToken {
		c.Token, err = kit.ReadSecret(cmd, "token")
	}
	// JSON would replace the other bytes.
	if err == nil && !utf8.ValidString(c.User+" "+c.Password+" "+c.Token) {
		err = kit.Usagef("a user, a password and a token are UTF-8")
	}
	return c, err
}
