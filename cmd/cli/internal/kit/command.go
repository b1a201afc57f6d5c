// Package kit has what galgo's commands share: reaching a broker, exit statuses,
// tables and JSON, confirmation, progress and signals.
package kit

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Group returns a command that only holds others. Its examples are the first of each of theirs.
func Group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:                        name,
		Short:                      summary,
		Args:                       cobra.ArbitraryArgs,
		FParseErrWhitelist:         cobra.FParseErrWhitelist{UnknownFlags: true}, // a mistyped command matters more
		SuggestionsMinimumDistance: 2,
		ValidArgsFunction:          cobra.NoFileCompletions,
		RunE:                       reportMissingCommand,
	}
	var examples []string
	for _, command := range commands {
		if first, _, _ := strings.Cut(command.Example, "\n"); first != "" && !command.Hidden {
			examples = append(examples, first)
		}
	}
	group.Example = strings.Join(examples, "\n")
	group.AddCommand(commands...)
	return group
}

func reportMissingCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		var names []string
		for _, command := range cmd.Commands() {
			if command.IsAvailableCommand() {
				names = append(names, command.Name())
			}
		}
		return Usagef("name a command: %s", strings.Join(names, ", "))
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return Usagef("unknown command %q (did you mean %q?)", args[0], near[0])
	}
	return Usagef("unknown command %q", args[0])
}

// Arguments accepts the named arguments. One in brackets is optional, and a
// last one that ends in ... may be repeated.
func Arguments(names ...string) cobra.PositionalArgs {
	repeats := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("missing %s", strings.TrimSuffix(names[len(args)], "..."))
		case len(args) > len(names) && !repeats:
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// RefuseBoth fails if the command line has both flags of any pair.
func RefuseBoth(cmd *cobra.Command, pairs [][2]string) error {
	for _, pair := range pairs {
		if cmd.Flags().Changed(pair[0]) && cmd.Flags().Changed(pair[1]) {
			return Usagef("give --%s or --%s, not both", pair[0], pair[1])
		}
	}
	return nil
}

// refuseEmptyFlags keeps an unset shell variable from quietly picking the
// default, which may be another broker, another login or another directory.
func refuseEmptyFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if err == nil && flag.Value.String() == "" {
			err = Usagef("--%s is empty", flag.Name)
		}
	})
	return err
}
