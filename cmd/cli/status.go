package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func statusCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show a running broker's state",
		Example: `  galgo status
  galgo status --json --addr 127.0.0.1:8090`,
		Args: arguments(),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON, with the broker's metrics")
	connection := addConnectionFlags(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		broker, err := connection.open(cmd.Context())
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
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(status)
	}
	return cmd
}

func printStatus(out io.Writer, status wire.NodeStatus) error {
	table := newTable(out)
	fmt.Fprintf(table, "version\t%s\n", status.Version)
	fmt.Fprintf(table, "started\t%s\n", status.StartedAt.Local().Format(time.RFC3339))
	fmt.Fprintf(table, "data directory\t%s\n", status.DataDir)
	fmt.Fprintf(table, "shards\t%d\n", status.Shards)
	fmt.Fprintf(table, "streams\t%d\n", status.Streams)
	fmt.Fprintf(table, "topics\t%d\n", status.Topics)
	fmt.Fprintf(table, "partitions\t%d\n", status.Partitions)
	fmt.Fprintf(table, "sessions\t%d\n", status.Sessions)
	fmt.Fprintf(table, "connections\t%d\n", status.Connections)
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
			state += ", " + count(int64(process.Restarts), "restart")
		}
		if len(instance.Listening) > 0 {
			state += ", listening on " + strings.Join(instance.Listening, ", ")
		}
		fmt.Fprintf(table, "%s\t%s\n", instance.ID, state)
	}
	for _, problem := range status.Problems {
		fmt.Fprintf(table, "problem\t%s\n", problem)
	}
	return table.Flush()
}
