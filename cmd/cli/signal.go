package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

var errInterrupted = errors.New("interrupted")

// interruptible returns a context that the first SIGINT, SIGTERM or one of
// more cancels, with errInterrupted as its cause. A second ends the process.
func interruptible(cmd *cobra.Command, more ...os.Signal) (ctx context.Context, release func()) {
	signals, released := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, append(more, os.Interrupt, syscall.SIGTERM)...)
	ctx, cancel := context.WithCancelCause(cmd.Context())
	go func() {
		for first := true; ; first = false {
			select {
			case <-released:
				return
			case <-signals:
			}
			if !first {
				cmd.PrintErrln("galgo: ended by a second signal")
				os.Exit(exitFailure)
			}
			cancel(errInterrupted)
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(released)
		cancel(nil)
	}
}
