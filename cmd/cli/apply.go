package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/apply"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func applyCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply FILE|DIR",
		Short: "Make a broker match a file's streams, topics and users",
		Long: `Make a running broker match the stream, topic and user blocks of a file, or of a
directory's .hcl files. The other blocks are not read. Each change is printed.

It deletes nothing and changes no partition count unless a flag says so, and asks
before it deletes or lowers a retention limit. If it has to leave a difference,
it makes the other changes, names it, and exits with 1.`,
		Example: `  galgo apply resources.hcl --dry-run
  galgo apply conf.d
  galgo apply conf.d --resize --prune=topics,users --yes`,
		Args: kit.Arguments("FILE"),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "print the plan, and change nothing")
	resize := cmd.Flags().Bool("resize", false, "change partition counts; lowering one also takes --prune=topics")
	prune := cmd.Flags().StringSlice("prune", nil, "delete what has no block, with its messages; `KINDS` narrows that")
	cmd.Flag("prune").NoOptDefVal = "streams,topics,users"
	consent := kit.AddYes(cmd)
	connection := kit.AddConnection(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		allowed, err := parsePrune(*prune)
		if err != nil {
			return err
		}
		allowed.Resize = *resize
		wanted, err := loadResources(args[0])
		if err != nil {
			return err
		}
		ctx, release := kit.Interruptible(cmd)
		defer release()
		broker, err := connection.Open(ctx)
		if err != nil {
			return kit.OrInterrupted(ctx, err)
		}
		defer broker.Close()
		plan, err := apply.New(ctx, broker, wanted, allowed)
		if err != nil {
			return kit.OrInterrupted(ctx, fmt.Errorf("%w; nothing was changed", err))
		}
		if len(plan.Deletions) > 0 && !*dryRun {
			if err := consent.Confirm(ctx, "%s (at %s)", strings.Join(plan.Deletions, "; "), connection.Where()); err != nil {
				return err
			}
		}
		return carryOut(ctx, cmd, plan, *dryRun)
	}
	return cmd
}

func parsePrune(kinds []string) (allowed apply.Allowed, err error) {
	flags := map[string]*bool{"streams": &allowed.PruneStreams, "topics": &allowed.PruneTopics, "users": &allowed.PruneUsers}
	for _, kind := range kinds {
		flag := flags[strings.TrimSpace(kind)]
		if flag == nil {
			return allowed, kit.Usagef("--prune takes streams, topics and users, not %q", kind)
		}
		*flag = true
	}
	return allowed, nil
}

func loadResources(path string) (config.Resources, error) {
	if path == "" {
		return config.Resources{}, kit.Usagef("FILE is empty")
	}
	wanted, err := config.LoadResources(config.Sources{File: path, Environ: os.Environ()})
	if err == nil && len(wanted.Streams)+len(wanted.Users) == 0 {
		// With --prune, the wrong file would otherwise empty the broker.
		err = fmt.Errorf("%s has no stream, topic or user block", path)
	}
	return wanted, err
}

func carryOut(ctx context.Context, cmd *cobra.Command, plan apply.Plan, dryRun bool) error {
	for i, step := range plan.Steps {
		if !dryRun {
			if err := step.Run(ctx); err != nil {
				return stoppedAt(plan, i, kit.OrInterrupted(ctx, err))
			}
		}
		// A reader that has left must not end the changes halfway, as if all were made.
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), kit.Safe(step.Text))
	}
	for _, note := range plan.Notes {
		cmd.PrintErrln("note:", note)
	}
	switch changes := kit.Count(len(plan.Steps), "change"); {
	case len(plan.Steps) == 0 && len(plan.Obstacles) == 0:
		cmd.PrintErrln("nothing to change: the broker already matches")
	case dryRun:
		cmd.PrintErrln("would make", changes)
	default:
		cmd.PrintErrln("made", changes)
	}
	if len(plan.Obstacles) > 0 {
		return errors.New(strings.Join(plan.Obstacles, "\n"))
	}
	return nil
}

func stoppedAt(plan apply.Plan, step int, err error) error {
	if errors.Is(err, wire.StatusUnauthorized) {
		err = fmt.Errorf("%w; the user that applies needs the right to do it, and every right that it grants", err)
	}
	lines := append([]string{fmt.Sprintf("stopped after %d of %s; apply again for the rest", step, kit.Count(len(plan.Steps), "change"))}, plan.Obstacles...)
	return fmt.Errorf("could not %s: %w\n%s", plan.Steps[step].Text, err, strings.Join(lines, "\n"))
}
