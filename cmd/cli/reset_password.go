package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/cmd/cli/internal/datacmd"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/cmd/cli/internal/lines"
	"github.com/galgo-mq/galgo/cmd/cli/internal/localauth"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

const rootUserID = 0

func resetRootPasswordCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset-root-password",
		Short: "Replace the root user's password",
		Long: `Replace the root user's password on a stopped broker. No port is opened.

The new password comes from GALGO_ROOT_PASSWORD, the configuration or
--password-stdin. With none of these, one is generated and kept in a private
file, where your client commands find it. The root user's sessions end; all else
is kept.`,
		Example: `  galgo data reset-root-password
  galgo data reset-root-password --config galgo.hcl --password-stdin < password.txt`,
		Args: kit.Arguments(),
	}
	flags := addSettingsFlags(cmd)
	fromStdin := cmd.Flags().Bool("password-stdin", false, "take the new password from standard input")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := flags.load(factories)
		if err != nil {
			return err
		}
		builtin, err := builtinSettings(settings)
		if err != nil {
			return err
		}
		if err := checkOwnStoppedBroker(settings.DataDir); err != nil {
			return err
		}
		if *fromStdin {
			if err := takePassword(cmd.InOrStdin(), builtin); err != nil {
				return err
			}
		}
		return resetRootPassword(cmd, settings, builtin, factories)
	}
	return cmd
}

func builtinSettings(settings config.Config) (*auth.BuiltinConfig, error) {
	for _, instance := range settings.Modules {
		if builtin, found := instance.Settings.(*auth.BuiltinConfig); found {
			return builtin, nil
		}
	}
	return nil, errors.New(`this broker has no auth "builtin" module, so it keeps no root password`)
}

// checkOwnStoppedBroker keeps a mistyped path from becoming a new broker, and
// sudo from leaving files that the broker's user cannot open.
func checkOwnStoppedBroker(dataDir string) error {
	if core.IsNodeDir(vfs.ReadOnlyOS{}, dataDir) || len(datacmd.NodesIn(dataDir)) > 0 {
		return errors.New("a cluster keeps its root password on every node: to replace it, restart the nodes in turn with GALGO_ROOT_PASSWORD set")
	}
	return datacmd.CheckOwner(dataDir)
}

func takePassword(stdin io.Reader, builtin *auth.BuiltinConfig) error {
	if kit.IsTyped(os.Stdin) {
		return kit.Usagef("--password-stdin needs a pipe or a file, as a terminal would show the password")
	}
	const longestLine = 4096
	line, err := lines.NewReader(stdin, false, longestLine).Next()
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("standard input: %w", err)
	}
	given := auth.BuiltinConfig{RootPassword: module.Secret(line)}
	switch err := given.Validate(); {
	case len(line) == 0:
		return errors.New("the first line of standard input holds no password")
	case err != nil:
		return fmt.Errorf("standard input: %w", err)
	case builtin.RootPassword != "" && builtin.RootPassword != given.RootPassword:
		return errors.New("GALGO_ROOT_PASSWORD or root_password gives another password, which would win at the next start; change or unset it")
	}
	builtin.RootPassword = given.RootPassword
	return nil
}

// resetRootPassword relies on the builtin module's start, at which a configured
// password replaces the stored one.
func resetRootPassword(cmd *cobra.Command, settings config.Config, builtin *auth.BuiltinConfig, factories []module.Factory) (err error) {
	generate := builtin.RootPassword == ""
	if generate {
		builtin.RootPassword = module.Secret(rand.Text())
	}
	settings.LogLevel = "error" // its warnings are about a password that was configured
	settings.Modules = slices.DeleteFunc(settings.Modules, func(m config.Module) bool { return m.Kind != module.KindAuth })
	var users module.UserManager
	var host module.Host
	b, err := broker.New(settings, watchedAuths(factories, func(h module.Host, c module.Config, m module.Module) {
		if c == module.Config(builtin) {
			host, users = h, m.(module.UserManager)
		}
	})...)
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	if err := b.Start(ctx); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, b.Stop(context.WithoutCancel(ctx))) }()

	root, err := users.User(ctx, wire.Identifier{ID: rootUserID})
	if err != nil {
		return err
	}
	if !generate {
		cmd.PrintErrf("the root user %q has the password that you gave\n", root.Name)
		return nil
	}
	path, err := localauth.Save(host, root.Name, builtin.RootPassword)
	if err != nil {
		return fmt.Errorf("the password was replaced, but could not be kept: %w; run this again, or with GALGO_ROOT_PASSWORD set", err)
	}
	cmd.PrintErrf("the root user %q has a new password, in %s\n", root.Name, path)
	return nil
}

// watchedAuths returns the auth factories, which tell constructed of each
// instance. A broker that knows no transport can listen nowhere.
func watchedAuths(factories []module.Factory, constructed func(module.Host, module.Config, module.Module)) (auths []module.Factory) {
	for _, f := range factories {
		if f.Kind() != module.KindAuth {
			continue
		}
		auths = append(auths, module.NewAuth(f.Name(), f.Summary(), f.Defaults, func(host module.Host, settings module.Config) (module.Authenticator, error) {
			instance, err := f.New(host, settings)
			if err != nil {
				return nil, err
			}
			constructed(host, settings, instance)
			return instance.(module.Authenticator), nil
		}))
	}
	return auths
}
