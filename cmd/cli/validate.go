package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

func validateCommand(factories []module.Factory) *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a configuration file",
		Long: `Check a configuration file, with the current environment, as serve would.
It opens no port and touches no data.`,
		Example: "  galgo validate galgo.hcl",
		Args:    arguments("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "" {
				return usagef("FILE is empty")
			}
			settings, err := config.Load(config.Sources{File: args[0], Environ: os.Environ()}, factories...)
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(settings.Modules, func(m config.Module) bool { return m.Kind == module.KindAuth && m.Name == "builtin" }) {
				cmd.PrintErrln(`warning: with other auth blocks, builtin runs only if it is named too, so its users cannot log in; add auth "builtin" {} unless you mean that`)
			}
			cmd.PrintErrln(args[0], "is valid")
			return nil
		},
	}
}
