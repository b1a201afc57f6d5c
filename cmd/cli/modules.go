package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

func modulesCommand(factories []module.Factory) *cobra.Command {
	return &cobra.Command{
		Use:   "modules [KIND.NAME]",
		Short: "List this build's modules, or show one's settings",
		Example: `  galgo modules
  galgo modules transport.tcp >> galgo.hcl`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				table := newTable(cmd.OutOrStdout())
				for _, factory := range factories {
					fmt.Fprintf(table, "%s\t%s\n", factory.ID(), factory.Summary())
				}
				return table.Flush()
			}
			var ids, blocks []string
			for _, factory := range factories {
				ids = append(ids, factory.ID())
				if args[0] == factory.ID() || args[0] == factory.Name() || args[0] == string(factory.Kind()) {
					blocks = append(blocks, config.Describe(factory))
				}
			}
			if len(blocks) == 0 {
				return usagef("this build has no module %q, only %s", args[0], strings.Join(ids, ", "))
			}
			_, err := io.WriteString(cmd.OutOrStdout(), strings.Join(blocks, "\n"))
			return err
		},
	}
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0) }
