// Package backupcmd holds `galgo backup` and `galgo restore`.
package backupcmd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/broker/backup"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
)

// oneDirectory accepts the backup's directory.
func oneDirectory(cmd *cobra.Command, args []string) error {
	if err := kit.Arguments("DIR")(cmd, args); err != nil {
		return err
	}
	switch args[0] {
	case "":
		return errors.New("DIR is empty")
	case "-":
		return errors.New("a backup is a directory, and cannot go through a pipe")
	}
	return nil
}

func completeDirectory(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func addJSON(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print what the backup holds as JSON")
}

// withProgress runs work until a signal comes, and shows how far it is.
func withProgress(cmd *cobra.Command, doing string, work func(context.Context, func(backup.Progress)) (backup.Summary, error)) (backup.Summary, error) {
	ctx, release := kit.Interruptible(cmd)
	defer release()
	var latest atomic.Pointer[backup.Progress]
	latest.Store(new(backup.Progress))
	defer kit.Progress(cmd, func(elapsed time.Duration) string {
		now := latest.Load()
		return fmt.Sprintf("%s: %d of %s, %s", doing, now.Partitions, kit.Count(now.AllPartitions, "partition"), kit.Transfer(now.Bytes, 0, elapsed))
	})()
	summary, err := work(ctx, func(now backup.Progress) { latest.Store(&now) })
	return summary, kit.OrInterrupted(ctx, err)
}

func contents(s *backup.Summary) string {
	return fmt.Sprintf("%s, %s, %s, %s", kit.Count(s.Topics, "topic"), kit.Count(s.Partitions, "partition"),
		kit.Count(s.Messages, "message"), humanize.Bytes(uint64(s.Bytes)))
}

// report says what the backup lacks.
func report(cmd *cobra.Command, s *backup.Summary, asJSON bool) error {
	if len(s.Lost) > 0 {
		cmd.PrintErrf("it lacks what was deleted or purged while it was taken, from %s\n", some(s.Lost))
	}
	if s.TieredBytes > 0 {
		cmd.PrintErrf("it lacks %s of those messages, which a restored broker reads from the original's object store for as long as the original keeps them\n",
			humanize.Bytes(uint64(s.TieredBytes)))
	}
	if asJSON {
		return kit.PrintJSON(cmd.OutOrStdout(), s)
	}
	return nil
}

// some names the first few topics.
func some(topics []string) string {
	const most = 5
	var names []string
	for _, topic := range topics[:min(len(topics), most)] {
		names = append(names, kit.Safe(topic))
	}
	if len(topics) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(topics)-most)
	}
	return strings.Join(names, ", ")
}
