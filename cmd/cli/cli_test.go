package cli

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
)

func TestParsePosition(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.FixedZone("", 2*60*60))
	utc := func(hour, minute int) client.Position {
		return client.AtTime(time.Date(2026, 3, 1, hour, minute, 0, 0, time.UTC))
	}
	for text, want := range map[string]client.Position{
		"first":                      client.First(),
		"Last":                       client.Last(),
		"0":                          client.AtOffset(0),
		"2026":                       client.AtOffset(2026),
		"1h30m":                      utc(8, 30),
		"2026-03-01T09:30:00Z":       utc(9, 30),
		"2026-03-01t09:30:00.000z":   utc(9, 30),
		"2026-03-01T09:30+01:00":     utc(8, 30),
		"2026-03-01 09:30:00 -0100":  utc(10, 30),
		"2026-03-01 09:30:00 +01:00": utc(8, 30),
		"2026-03-01 09:30":           utc(7, 30),
		"2026-03-02":                 utc(22, 0),
	} {
		if got, err := parsePosition(text, now); got.forConsumer() != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1", "1.5", "01/02/2026", "2026-02-30", "2026-03-01 09:30 EST", "yesterday"} {
		if _, err := parsePosition(text, now); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestTallyAccountsForEveryFailedLine(t *testing.T) {
	var result tally
	for _, line := range []int64{9, 3, 4, 7, 2} {
		result.record(line, fmt.Errorf("full: %w", client.ErrRejected))
	}
	result.record(1, nil)
	result.record(8, nil)
	result.record(5, fmt.Errorf("lost: %w", client.ErrOutcomeUnknown))
	result.skipped.Add(1)

	if got := result.summary(topicName{"s", "t"}); got != "sent 2 messages to s/t; skipped 1 empty line" {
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
