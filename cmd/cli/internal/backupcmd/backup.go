package backupcmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/broker/backup"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Backup returns `galgo backup`.
func Backup(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup DIR",
		Short: "Copy a running broker or cluster to a directory",
		Long: `Copy a running broker or cluster to DIR, which must be new or empty. The backup
has every message that was acknowledged before it began, with the users, their
rights, the groups and the stored offsets. It holds password hashes, so only you
can read it.

It takes the rights manage_servers, manage_users and poll_messages.`,
		Example: `  galgo backup /backups/monday
  galgo backup /backups/monday --addr a.example.com:8090,b.example.com:8090
  galgo backup /backups/monday --skip-tiered`,
		Args:              oneDirectory,
		ValidArgsFunction: completeDirectory,
	}
	var options backup.TakeOptions
	cmd.Flags().BoolVar(&options.SkipTiered, "skip-tiered", false, "leave out the segments that are only in the object store, and refer to their objects")
	asJSON, connection := addJSON(cmd), kit.AddConnection(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		broker, err := connection.Open(cmd.Context())
		if err != nil {
			return err
		}
		defer broker.Close()
		summary, err := withProgress(cmd, "backing up", func(ctx context.Context, progress func(backup.Progress)) (backup.Summary, error) {
			options.Progress = progress
			return backup.Take(ctx, broker, args[0], options)
		})
		if err != nil {
			return err
		}
		cmd.PrintErrf("backed up to %s: %s\n", args[0], contents(&summary))
		return report(cmd, &summary, *asJSON)
	}
	return cmd
}
