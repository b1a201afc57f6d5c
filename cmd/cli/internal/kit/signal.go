package kit

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// echoWindow is how long a repeat of a signal is taken for the same request:
// `timeout` signals its child, and then the child's process group.
const echoWindow = 500 * time.Millisecond

// ErrInterrupted is the cause with which a signal ends a command.
var ErrInterrupted = errors.New("interrupted")

// Interruptible returns a context that the first SIGINT, SIGTERM or one of
// more cancels, with ErrInterrupted as its cause. A second ends the process.
func Interruptible(cmd *cobra.Command, more ...os.Signal) (ctx context.Context, release func()) {
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, append(more, os.Interrupt, syscall.SIGTERM)...)
	ctx, cancel := context.WithCancelCause(cmd.Context())
	go func() {
		if awaitSecondSignal(signals, func() { cancel(ErrInterrupted) }) {
			cmd.PrintErrln("galgo: ended by a second signal")
			os.Exit(ExitFailure)
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel(nil)
	}
}

// awaitSecondSignal returns false if signals is closed before one comes.
func awaitSecondSignal(signals <-chan os.Signal, onFirst func()) bool {
	first, open := <-signals
	if !open {
		return false
	}
	since := time.Now()
	onFirst()
	for next := range signals {
		if next != first || time.Since(since) > echoWindow {
			return true
		}
	}
	return false
}

// CatchHangups keeps one SIGHUP for later, as the reload that it causes reads
// whatever any further ones were sent for.
func CatchHangups() (hangups <-chan os.Signal, release func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP)
	return signals, func() { signal.Stop(signals) }
}

// OrInterrupted blames a signal, if there was one, for err.
func OrInterrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ErrInterrupted
	}
	return err
}
