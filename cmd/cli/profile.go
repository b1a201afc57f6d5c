package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func profileCommand(factories []module.Factory) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "profile KIND",
		Short: "Save a profile of a running broker, for `go tool pprof`",
		Long: `Save a profile of the node at --addr. It takes the right manage_servers.

The kinds cpu, mutex and block are sampled for --seconds. The kinds heap, allocs
and goroutine are read at once.`,
		Example: `  galgo profile cpu --seconds 10
  galgo profile heap -o before.pprof`,
		Args: kit.Arguments("KIND"),
	}
	for _, kind := range wire.ProfileKinds() {
		cmd.ValidArgs = append(cmd.ValidArgs, string(kind))
	}
	seconds := cmd.Flags().Uint32("seconds", 30, "how long to sample")
	output := cmd.Flags().StringP("output", "o", "", "the `file` to write (default KIND.pprof)")
	connection := kit.AddConnection(cmd, factories)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := profileRequest(wire.ProfileKind(args[0]), *seconds, cmd.Flags().Changed("seconds"))
		if err != nil {
			return err
		}
		ctx, release := kit.Interruptible(cmd)
		defer release()
		broker, err := connection.Open(ctx)
		if err != nil {
			return err
		}
		defer broker.Close()
		stop := kit.Progress(cmd, func(elapsed time.Duration) string {
			return fmt.Sprintf("sampling: %.0f of %d s", elapsed.Seconds(), request.Seconds)
		})
		taken, err := broker.Profile(ctx, request)
		switch stop(); {
		case errors.Is(err, wire.StatusUnauthorized):
			return fmt.Errorf("%w: it takes the right manage_servers", err)
		case errors.Is(err, wire.StatusNotAccepted) && ctx.Err() == nil:
			return fmt.Errorf("%w: another profile may be under way", err)
		case err != nil:
			return kit.OrInterrupted(ctx, err)
		}
		file := cmp.Or(*output, args[0]+".pprof")
		if err := os.WriteFile(file, taken, 0o600); err != nil {
			return err
		}
		cmd.PrintErrf("wrote %s; read it with `go tool pprof %[1]s`\n", file)
		return nil
	}
	return cmd
}

func profileRequest(kind wire.ProfileKind, seconds uint32, secondsGiven bool) (wire.Profile, error) {
	switch {
	case !slices.Contains(wire.ProfileKinds(), kind):
		return wire.Profile{}, kit.Usagef("there is no profile %q; choose from %v", kind, wire.ProfileKinds())
	case !kind.IsTimed() && secondsGiven:
		return wire.Profile{}, kit.Usagef("the %s profile is read at once, and takes no --seconds", kind)
	case !kind.IsTimed():
		return wire.Profile{Kind: kind}, nil
	case seconds == 0 || seconds > wire.MaxProfileSeconds:
		return wire.Profile{}, kit.Usagef("--seconds must be from 1 to %d", wire.MaxProfileSeconds)
	}
	return wire.Profile{Kind: kind, Seconds: seconds}, nil
}
