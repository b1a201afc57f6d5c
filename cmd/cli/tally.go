package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/sdk/client"
)

// errLineFailed ends the reading. The tally has the cause.
var errLineFailed = errors.New("a line failed")

// tally is what became of the lines that produce took.
type tally struct {
	skipped atomic.Int64

	mu                sync.Mutex
	acknowledged      int64
	lastLine          int64
	rejected, unknown failedLines
}

// failedLines is bounded by the producer's buffer, as the first failure ends
// the reading.
type failedLines struct {
	numbers []int64
	cause   error // the first
}

func (t *tally) record(line int64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastLine = max(t.lastLine, line)
	failed := &t.unknown
	switch {
	case err == nil:
		t.acknowledged++
		return
	case errors.Is(err, client.ErrRejected):
		failed = &t.rejected
	}
	failed.numbers, failed.cause = append(failed.numbers, line), cmp.Or(failed.cause, err)
}

// summary and problems are for after the last record.
func (t *tally) summary(name topicName) string {
	summary := fmt.Sprintf("sent %s to %s", count(t.acknowledged, "message"), name)
	if skipped := t.skipped.Load(); skipped > 0 {
		summary += "; skipped " + count(skipped, "empty line")
	}
	return summary
}

// problems returns nil if all was sent. cutShort is why the input was not read
// to its end, if it was not.
func (t *tally) problems(cutShort error) error {
	var problems []error
	if t.rejected.cause != nil {
		problems = append(problems, fmt.Errorf("rejected, and safe to send again: %s (%w)", lineRanges(t.rejected.numbers), t.rejected.cause))
	}
	if t.unknown.cause != nil {
		problems = append(problems, fmt.Errorf("outcome unknown, so check before sending again: %s (%w)", lineRanges(t.unknown.numbers), t.unknown.cause))
	}
	unsent := "nothing was sent"
	if t.lastLine > 0 {
		unsent = fmt.Sprintf("nothing after line %d was sent", t.lastLine)
	}
	switch {
	case errors.Is(cutShort, errLineFailed):
		problems = append(problems, errors.New(unsent))
	case cutShort != nil:
		problems = append(problems, fmt.Errorf("%w (%s)", cutShort, unsent))
	}
	return errors.Join(problems...)
}

// lineRanges returns "line 4" or "lines 1-3, 7". It leaves none out, since the
// user needs them all to send again.
func lineRanges(numbers []int64) string {
	slices.Sort(numbers)
	if len(numbers) == 1 {
		return fmt.Sprint("line ", numbers[0])
	}
	var ranges []string
	for len(numbers) > 0 {
		run := 1
		for run < len(numbers) && numbers[run] == numbers[run-1]+1 {
			run++
		}
		if run == 1 {
			ranges = append(ranges, fmt.Sprint(numbers[0]))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d-%d", numbers[0], numbers[run-1]))
		}
		numbers = numbers[run:]
	}
	return "lines " + strings.Join(ranges, ", ")
}
