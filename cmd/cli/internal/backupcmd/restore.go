package backupcmd

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/broker/backup"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
)

// Restore returns `galgo restore`.
func Restore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore DIR",
		Short: "Make a new broker's data directory from a backup",
		Long: `Verify the backup in DIR, and make a single node's data directory from it. That
must be new or empty. Run this as the user that will run the broker.

The node has a new cluster id and no sessions, and never deletes the original's
objects, so it can run beside the original.`,
		Example: `  galgo restore /backups/monday --data-dir /var/lib/galgo
  galgo restore /backups/monday --data-dir inspect --keep-expired
  galgo restore /backups/monday --dry-run`,
		Args:              oneDirectory,
		ValidArgsFunction: completeDirectory,
	}
	var options backup.RestoreOptions
	dataDir := cmd.Flags().String("data-dir", "", "the new data `DIR` (default: GALGO_DATA_DIR, or \""+config.Default().DataDir+"\")")
	dryRun := cmd.Flags().Bool("dry-run", false, "only check the backup against its checksums, and write nothing")
	cmd.Flags().BoolVar(&options.KeepExpired, "keep-expired", false, "lift every topic's message_expiry, so that the broker keeps what has expired since")
	asJSON := addJSON(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *dryRun {
			return verify(cmd, args[0], *asJSON)
		}
		return restore(cmd, args[0], cmp.Or(*dataDir, kit.DataDir()), options, *asJSON)
	}
	return cmd
}

func verify(cmd *cobra.Command, dir string, asJSON bool) error {
	summary, err := withProgress(cmd, "checking", func(ctx context.Context, progress func(backup.Progress)) (backup.Summary, error) {
		return backup.Verify(ctx, dir, progress)
	})
	if err != nil {
		return err
	}
	cmd.PrintErrf("the backup of %s is whole: %s\n", kit.Time(summary.Began), contents(&summary))
	return report(cmd, &summary, asJSON)
}

func restore(cmd *cobra.Command, dir, dataDir string, options backup.RestoreOptions, asJSON bool) error {
	summary, err := withProgress(cmd, "restoring", func(ctx context.Context, progress func(backup.Progress)) (backup.Summary, error) {
		options.Progress = progress
		return backup.Restore(ctx, dir, dataDir, options)
	})
	if err != nil {
		return err
	}
	cmd.PrintErrf("restored the backup of %s: %s\n", kit.Time(summary.Began), contents(&summary))
	err = report(cmd, &summary, asJSON)
	if len(summary.Expiring) > 0 {
		cmd.PrintErrf("once started, the broker deletes what has expired from %s; to keep that, restore with --keep-expired\n", some(summary.Expiring))
	}
	cmd.PrintErrf("start it with `galgo serve --data-dir %s`; root has its old password, unless you set GALGO_ROOT_PASSWORD\n", kit.ShellWord(dataDir))
	return err
}
