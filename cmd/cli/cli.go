// Package cli is the galgo command. A custom build hands it its own modules:
//
//	func main() {
//		os.Exit(cli.Run(os.Args[1:], tcp.Factory(), auth.Builtin(), syslog.Factory()))
//	}
package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/datacmd"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin"
)

const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2
)

// Run runs the command line args, which lack the program's name, and returns
// the exit status: 0, 1 for a failure, or 2 for a mistake in args.
//
// It takes over the process, with its standard streams and signals, and
// `bench` and `plugin {}` run the program again. To embed a broker, use package broker.
func Run(args []string, factories ...module.Factory) int {
	plugin.ServeIfChild(factories...)
	// A write to a closed pipe should return an error, not end the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return execute(rootCommand(args, factories), args)
}

func rootCommand(args []string, factories []module.Factory) *cobra.Command {
	root := commandGroup("galgo", "Galgo is a persistent message-streaming broker",
		serveCommand(factories),
		validateCommand(factories),
		configCommand(factories),
		modulesCommand(factories),
		buildCommand(),
		statusCommand(factories),
		clusterCommand(factories),
		reloadCommand(factories),
		applyCommand(factories),
		topicCommand(factories),
		produceCommand(factories),
		consumeCommand(factories),
		commandGroup("data", "Work on a stopped broker's data", append(datacmd.Commands(factories...), resetRootPasswordCommand(factories))...),
		benchCommand(args, factories),
	)
	root.Example = `  galgo serve                        # then, in another terminal:
  galgo topic create demo/greetings
  echo hello | galgo produce demo/greetings
  galgo consume demo/greetings`
	root.SilenceErrors, root.SilenceUsage = true, true
	// A group is runnable only so that it can report a missing command.
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), "{{if .Runnable}}", "{{if not .HasAvailableSubCommands}}", 1))
	root.CompletionOptions.DisableDefaultCmd = true
	return root
}

func execute(root *cobra.Command, args []string) int {
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	cmd, err := root.ExecuteC()
	if err == nil || isClosedOutput(err) {
		return exitSuccess
	}
	if _, isUsage := errors.AsType[usageError](err); isUsage || !parsed {
		root.PrintErrf("galgo: %v; see `%s --help`\n", err, cmd.CommandPath())
		return exitUsage
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		root.PrintErrln("galgo:", line)
	}
	return exitFailure
}

// isClosedOutput says whether the reader of standard output has had enough,
// as `head` does. A broken socket is another matter.
func isClosedOutput(err error) bool {
	failed, ok := errors.AsType[*os.PathError](err)
	return ok && failed.Path == os.Stdout.Name() && errors.Is(failed, syscall.EPIPE)
}

// usageError is a mistake in the command line that parsing could not see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// commandGroup returns a command that only holds others.
func commandGroup(name, summary string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:                        name,
		Short:                      summary,
		Args:                       cobra.ArbitraryArgs,
		FParseErrWhitelist:         cobra.FParseErrWhitelist{UnknownFlags: true}, // a mistyped command matters more
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				var names []string
				for _, command := range cmd.Commands() {
					if command.IsAvailableCommand() {
						names = append(names, command.Name())
					}
				}
				return usagef("name a command: %s", strings.Join(names, ", "))
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return usagef("unknown command %q (did you mean %q?)", args[0], near[0])
			}
			return usagef("unknown command %q", args[0])
		},
	}
	group.AddCommand(commands...)
	return group
}

// arguments accepts exactly the named arguments.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("missing %s", names[len(args)])
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// count returns "1 line" or "2 lines".
func count(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
