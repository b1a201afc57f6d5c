package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

func configCommand(factories []module.Factory) *cobra.Command {
	show := &cobra.Command{
		Use:   "show [FILE]",
		Short: "Print the settings that serve would use, and where each comes from",
		Long: `Print the settings that serve would use with the same flags and environment, as
HCL. A comment gives the origin of each value. Secrets are never printed.`,
		Example: `  galgo config show conf.d
  galgo config show --config galgo.hcl --set kernel.shards=4`,
		Args: kit.Arguments("[FILE]"),
	}
	flags := addSettingsFlags(show)
	flags.addOffline()
	show.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			if err := flags.takeFile(args[0]); err != nil {
				return err
			}
		}
		text, err := config.Show(flags.sources(), factories...)
		if err == nil {
			_, err = io.WriteString(cmd.OutOrStdout(), text)
		}
		return err
	}
	return kit.Group("config", "Inspect a broker's settings", show)
}
