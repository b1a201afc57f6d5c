package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func reloadCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reload",
		Short: "Make a running broker read its settings again",
		Long: `Make the node at --addr read its settings again, as SIGHUP does, and say what
came of it. Only changed modules restart. A bad file changes nothing.`,
		Example: `  galgo reload
  galgo reload --addr 10.0.0.2:8090`,
		Args: kit.Arguments(),
	}
	connection := kit.AddConnection(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		broker, err := connection.Open(cmd.Context())
		if err != nil {
			return err
		}
		defer broker.Close()
		report, err := broker.Reload(cmd.Context())
		switch {
		case errors.Is(err, wire.StatusFeatureUnavailable):
			return errors.New("the program that embeds this broker does not allow reloads")
		case errors.Is(err, wire.StatusUnauthorized):
			return fmt.Errorf("%w: it takes the right manage_servers", err)
		case err != nil:
			return err
		}
		return printReload(cmd, report)
	}
	return cmd
}

func printReload(cmd *cobra.Command, report wire.ReloadReport) error {
	lines := 0
	say := func(format string, names []string) {
		for _, name := range names {
			cmd.PrintErrf(format+"\n", name)
			lines++
		}
	}
	say("applied %s", report.Applied)
	say("stopped %s", report.Stopped)
	say("restarted %s", report.Restarted)
	say("started %s", report.Started)
	say("%s starts once this connection has ended; `galgo status` shows the outcome", report.Pending)
	say("%s keeps its old value until the broker is restarted", report.NeedsRestart)
	if len(report.Errors) > 0 {
		return errors.New(strings.Join(report.Errors, "\n"))
	}
	if lines == 0 {
		cmd.PrintErrln("nothing changed")
	}
	return nil
}
