package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

func validateCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a configuration file, or a directory of them",
		Long: `Check a configuration, with the current environment, as serve would. It opens
no port and touches no data, but runs each plugin program to ask for its settings.`,
		Example: `  galgo validate galgo.hcl
  galgo validate --offline conf.d    # in CI, with no secrets or plugins at hand`,
		Args: kit.Arguments("FILE"),
	}
	flags := &settingsFlags{cmd: cmd}
	flags.addOverrides()
	flags.addOffline()
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := flags.takeFile(args[0]); err != nil {
			return err
		}
		settings, err := flags.load(factories)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(settings.Modules, func(m config.Module) bool { return m.Kind == module.KindAuth && m.Name == "builtin" }) {
			cmd.PrintErrln(`warning: with other auth blocks, builtin runs only if it is named too, so its users cannot log in; add auth "builtin" {} unless you mean that`)
		}
		skipped := slices.Concat(settings.Skipped, settings.Resources.Skipped)
		for _, skip := range skipped {
			cmd.PrintErrln(skip)
		}
		if len(skipped) > 0 {
			cmd.PrintErrln(args[0], "is valid, apart from", kit.Count(len(skipped), "skipped item"))
		} else {
			cmd.PrintErrln(args[0], "is valid")
		}
		return nil
	}
	return cmd
}
