package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
)

// helpSections sorts the commands of the first help page. Any other comes last.
var helpSections = []struct{ title, commands string }{
	{"Messages", "produce consume"},
	{"What a broker holds", "stream topic partition group user grant token apply"},
	{"Running a broker", "serve status client reload cluster backup restore data profile bench"},
	{"Settings and builds", "validate config modules build"},
}

func arrangeHelp(root *cobra.Command) {
	for _, section := range helpSections {
		root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
		for _, cmd := range root.Commands() {
			if slices.Contains(strings.Fields(section.commands), cmd.Name()) {
				cmd.GroupID = section.title
			}
		}
	}
	root.SetUsageFunc(kit.Usage)
	root.SetHelpCommand(&cobra.Command{
		Use: "help [COMMAND]...", Short: "Describe a command",
		Example: "  galgo help group reset",
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			var names []string
			if parent, rest, _ := root.Find(args); len(rest) == 0 {
				for _, child := range parent.Commands() {
					if child.IsAvailableCommand() {
						names = append(names, child.Name())
					}
				}
			}
			return kit.CompleteWords(names...)(cmd, args, typed)
		},
		RunE: func(_ *cobra.Command, args []string) error {
			cmd, rest, _ := root.Find(args) // what it cannot find is in rest
			if len(rest) > 0 && cmd.HasAvailableSubCommands() {
				return cmd.RunE(cmd, rest)
			}
			return cmd.Help()
		},
	})
}
