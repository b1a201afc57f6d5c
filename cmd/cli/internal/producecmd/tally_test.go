package producecmd

import (
	"errors"
	"fmt"
	"testing"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/sdk/client"
)

func TestTallyAccountsForEveryFailedLine(t *testing.T) {
	result := tally{files: []string{standardInput}}
	for _, line := range []int64{9, 3, 4, 7, 2} {
		result.record(place{0, line}, fmt.Errorf("full: %w", client.ErrRejected))
	}
	result.record(place{0, 1}, nil)
	result.record(place{0, 8}, nil)
	result.record(place{0, 5}, fmt.Errorf("lost: %w", client.ErrOutcomeUnknown))
	result.skipped.Add(1)

	if got := result.summary(arg.Topic{Stream: "s", Name: "t"}); got != "sent 2 messages to s/t; skipped 1 empty line" {
		t.Error(got)
	}
	const want = `rejected, and safe to send again: lines 2-4, 7, 9 (full: rejected)
outcome unknown, so check before sending again: line 5 (lost: outcome unknown)
nothing after line 9 was sent`
	if err := result.problems(errLineFailed); err == nil || err.Error() != want {
		t.Error(err)
	}
	if err := result.problems(nil); !errors.Is(err, client.ErrOutcomeUnknown) {
		t.Errorf("failures went unreported once the input had ended: %v", err)
	}
}

func TestTallyNamesFiles(t *testing.T) {
	result := tally{files: []string{"a.txt", standardInput, "b.jpg"}}
	const want = "lines 1-2 of a.txt; line 3 of standard input; b.jpg"
	if got := result.describe(place{2, 0}, place{0, 2}, place{1, 3}, place{0, 1}); got != want {
		t.Error(got)
	}
}
