package producecmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/galgo-mq/galgo/cmd/cli/internal/arg"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
	"github.com/galgo-mq/galgo/sdk/client"
)

// errLineFailed ends the reading. The tally has the cause.
var errLineFailed = errors.New("a line failed")

// place is where a message came from. line is 0 for a whole file.
type place struct {
	file int
	line int64
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.file, other.file), cmp.Compare(p.line, other.line))
}

// tally is what became of the lines that produce took.
type tally struct {
	files                 []string
	skipped, acknowledged atomic.Int64

	mu                sync.Mutex
	last              place
	rejected, unknown failedLines
}

// failedLines is bounded by the producer's buffer, as the first failure ends
// the reading.
type failedLines struct {
	places []place
	cause  error // the first
}

func (t *tally) record(at place, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if at.compare(t.last) > 0 {
		t.last = at
	}
	failed := &t.unknown
	switch {
	case err == nil:
		t.acknowledged.Add(1)
		return
	case errors.Is(err, client.ErrRejected):
		failed = &t.rejected
	}
	failed.places, failed.cause = append(failed.places, at), cmp.Or(failed.cause, err)
}

// summary and problems are for after the last record.
func (t *tally) summary(topic arg.Topic) string {
	summary := fmt.Sprintf("sent %s to %s", kit.Count(t.acknowledged.Load(), "message"), topic)
	if skipped := t.skipped.Load(); skipped > 0 {
		summary += "; skipped " + kit.Count(skipped, "empty line")
	}
	return summary
}

// problems returns nil if all was sent. cutShort is why the input was not read
// to its end, if it was not.
func (t *tally) problems(cutShort error) error {
	var problems []error
	if t.rejected.cause != nil {
		problems = append(problems, fmt.Errorf("rejected, and safe to send again: %s (%w)", t.describe(t.rejected.places...), t.rejected.cause))
	}
	if t.unknown.cause != nil {
		problems = append(problems, fmt.Errorf("outcome unknown, so check before sending again: %s (%w)", t.describe(t.unknown.places...), t.unknown.cause))
	}
	unsent := "nothing was sent"
	if len(problems) > 0 || t.acknowledged.Load() > 0 {
		unsent = fmt.Sprintf("nothing after %s was sent", t.describe(t.last))
	}
	switch {
	case errors.Is(cutShort, errLineFailed):
		problems = append(problems, errors.New(unsent))
	case cutShort != nil:
		problems = append(problems, fmt.Errorf("%w (%s)", cutShort, unsent))
	}
	return errors.Join(problems...)
}

// describe returns "line 4", or "lines 1-3, 7 of a.txt; line 1 of b.txt". It
// leaves none out, since the user needs them all to send again.
func (t *tally) describe(places ...place) string {
	slices.SortFunc(places, place.compare)
	var parts []string
	for len(places) > 0 {
		file := places[0].file
		var numbers []int64
		for ; len(places) > 0 && places[0].file == file; places = places[1:] {
			numbers = append(numbers, places[0].line)
		}
		name, text := kit.Safe(t.files[file]), "lines "+arg.Ranges(numbers, ", ")
		if name == standardInput {
			name = "standard input"
		}
		if len(numbers) == 1 {
			text = fmt.Sprint("line ", numbers[0])
		}
		switch {
		case numbers[0] == 0:
			text = name
		case len(t.files) > 1 || t.files[0] != standardInput:
			text += " of " + name
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "; ")
}
