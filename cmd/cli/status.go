package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func statusCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show a running broker's state",
		Example: `  galgo status
  galgo status --json --addr 127.0.0.1:8090`,
		Args: kit.Arguments(),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with the broker's metrics")
	connection := kit.AddConnection(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		broker, err := connection.Open(cmd.Context())
		if err != nil {
			return err
		}
		defer broker.Close()
		status, err := broker.Status(cmd.Context())
		if err != nil {
			return err
		}
		if !*asJSON {
			return printStatus(cmd.OutOrStdout(), status)
		}
		return kit.PrintJSON(cmd.OutOrStdout(), status)
	}
	return cmd
}

func printStatus(out io.Writer, status wire.NodeStatus) error {
	table := kit.NewTable(out)
	table.Row("version", status.Version)
	table.Row("started", kit.Time(status.StartedAt))
	table.Row("data directory", status.DataDir)
	table.Row("shards", status.Shards)
	table.Row("streams", status.Streams)
	table.Row("topics", status.Topics)
	table.Row("partitions", status.Partitions)
	table.Row("sessions", status.Sessions)
	table.Row("connections", status.Connections)
	for _, instance := range status.Modules {
		state := "healthy"
		if instance.Problem != "" {
			state = "degraded: " + instance.Problem
		}
		if process := instance.Process; process != nil {
			state += ", plugin " + process.State
			if process.PID != 0 {
				state += fmt.Sprintf(" as pid %d", process.PID)
			}
			state += ", " + kit.Count(process.Restarts, "restart")
		}
		if len(instance.Listening) > 0 {
			state += ", listening on " + strings.Join(instance.Listening, ", ")
		}
		table.Row(instance.ID, state)
	}
	for _, problem := range status.Problems {
		table.Row("problem", problem)
	}
	return table.Flush()
}
