package kit

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// The exit statuses. Scripts depend on them, so none may change.
const (
	ExitSuccess = iota
	ExitFailure
	ExitUsage
	ExitUnreachable
	ExitDenied
	ExitNotFound
	ExitExists
	ExitOutcomeUnknown
)

var refusals = [...][]wire.Status{
	ExitDenied: {wire.StatusUnauthenticated, wire.StatusUnauthorized, wire.StatusInvalidCredentials, wire.StatusInvalidToken},
	ExitNotFound: {
		wire.StatusNotFound, wire.StatusStreamNotFound, wire.StatusTopicNotFound, wire.StatusPartitionNotFound, wire.StatusGroupNotFound,
	},
	ExitExists: {wire.StatusStreamExists, wire.StatusTopicExists, wire.StatusGroupExists, wire.StatusUserExists, wire.StatusTokenExists},
}

type exitError struct {
	error
	status int
}

func (e exitError) Unwrap() error { return e.error }

// Failf returns an error that ends the program with status.
func Failf(status int, format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), status}
}

// Usagef reports a mistake in the command line that parsing could not see.
func Usagef(format string, args ...any) error { return Failf(ExitUsage, format, args...) }

func exitStatus(err error) int {
	if errors.Is(err, client.ErrOutcomeUnknown) {
		return ExitOutcomeUnknown // before all else, as it makes a retry unsafe
	}
	if chosen, ok := errors.AsType[exitError](err); ok {
		return chosen.status
	}
	for status, causes := range refusals {
		if slices.ContainsFunc(causes, func(cause wire.Status) bool { return errors.Is(err, cause) }) {
			return status
		}
	}
	if _, broken := errors.AsType[*net.OpError](err); broken && errors.Is(err, client.ErrRejected) {
		return ExitUnreachable
	}
	return ExitFailure
}

// Execute runs a command line, reports its error and returns the exit status.
// Whatever a command prints to a terminal has its control characters escaped.
func Execute(root *cobra.Command, args []string) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	stdout, stderr := guardStreams(root.OutOrStdout(), root.ErrOrStderr())
	root.SetOut(stdout)
	root.SetErr(stderr)
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		parsed = true
		return refuseEmptyFlags(cmd)
	}
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	cmd, err := root.ExecuteC()
	if err == nil || isClosedOutput(err) {
		return ExitSuccess
	}
	status, text := exitStatus(err), string(appendEscaped(nil, []byte(err.Error()), true))
	if status == ExitUsage || !parsed {
		root.PrintErrf("galgo: %s; see `%s --help`\n", text, cmd.CommandPath())
		return ExitUsage
	}
	if errors.Is(err, wire.StatusUnauthorized) {
		text += "; `galgo user show` lists your rights"
	}
	for line := range strings.SplitSeq(text, "\n") {
		root.PrintErrln("galgo:", line)
	}
	return status
}

// isClosedOutput says whether the reader of standard output has had enough,
// as `head` does. A broken socket is another matter.
func isClosedOutput(err error) bool {
	failed, ok := errors.AsType[*os.PathError](err)
	return ok && failed.Path == os.Stdout.Name() && errors.Is(failed, syscall.EPIPE)
}
