// Package cli is the galgo command. A custom build hands it its own modules:
//
//	func main() {
//		os.Exit(cli.Run(os.Args[1:], tcp.Factory(), auth.Builtin(), syslog.Factory()))
//	}
package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/admincmd"
	"github.com/galgo-mq/galgo/cmd/cli/internal/backupcmd"
	"github.com/galgo-mq/galgo/cmd/cli/internal/consumecmd"
	"github.com/galgo-mq/galgo/cmd/cli/internal/contextcmd"
	"github.com/galgo-mq/galgo/cmd/cli/internal/datacmd"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/cmd/cli/internal/producecmd"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin"
)

// Run runs the command line args, which lack the program's name, and returns
// the exit status: 0 for success, 2 for a mistake in args, and another for a
// failure, as docs/cli.md lists them.
//
// It takes over the process, with its standard streams and signals, and
// `bench` and `plugin {}` run the program again. To embed a broker, use package broker.
func Run(args []string, factories ...module.Factory) int {
	plugin.ServeIfChild(factories...)
	// A write to a closed pipe should return an error, not end the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return kit.Execute(rootCommand(factories), args)
}

func rootCommand(factories []module.Factory) *cobra.Command {
	root := kit.Group("galgo", "Galgo is a persistent message-streaming broker",
		serveCommand(factories),
		validateCommand(factories),
		configCommand(factories),
		modulesCommand(factories),
		buildCommand(),
		statusCommand(factories),
		clusterCommand(factories),
		reloadCommand(factories),
		profileCommand(factories),
		applyCommand(factories),
		backupcmd.Backup(factories),
		backupcmd.Restore(),
		producecmd.Command(factories),
		consumecmd.Command(factories),
		contextcmd.Command(factories),
		completionCommand(),
		kit.Group("data", "Work on a stopped broker's data", append(datacmd.Commands(factories...), resetRootPasswordCommand(factories))...),
		benchCommand(factories),
		versionCommand(),
	)
	root.Version = thisVersion().String()
	root.AddCommand(admincmd.Commands(factories)...)
	arrangeHelp(root)
	offerFilesOnlyForPaths(root)
	root.Example = `  galgo serve                        # then, in another terminal:
  galgo topic create demo/greetings
  echo hello | galgo produce demo/greetings
  galgo consume demo/greetings`
	root.CompletionOptions.DisableDefaultCmd = true
	return root
}
