package arg

import (
	"slices"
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
		"earliest":                   client.First(),
		"now":                        utc(10, 0),
		"-90m":                       utc(8, 30),
		"2 hours ago":                utc(8, 0),
		"1h 30min":                   utc(8, 30),
		"0.25d":                      utc(4, 0),
		"@1772357400":                utc(9, 30),
		"@1772357400000":             utc(9, 30),
		"2026-03-01 09:30 UTC":       utc(9, 30),
		"2026-03-01 09:30:00+00":     utc(9, 30),
		"2026-03-01 UTC":             utc(0, 0),
		"2026-03-02":                 utc(22, 0),
	} {
		if got, ok := ParsePosition(text, now); got.ForConsumer() != want || !ok {
			t.Errorf("%q: got %v, %v; want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "-1", "1.5", "01/02/2026", "2026-02-30", "2026-03-01 09:30 EST", "yesterday", "never", "unlimited", "@", "@17723574000", "1,5h"} {
		if _, ok := ParsePosition(text, now); ok {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestParseTopic(t *testing.T) {
	for text, want := range map[string]Topic{
		"a/b": {"a", "b"}, "a/b/c": {"a", "b/c"}, `a\/b/c`: {"a/b", "c"}, `a\b/c\/d`: {`a\b`, `c\/d`},
		"a": {}, "a/": {}, "/b": {}, `a\/b`: {}, "a/\xff": {},
	} {
		if got, err := ParseTopic(text); got != want || (err == nil) != (want != Topic{}) || err == nil && got.String() != text {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestPartitions(t *testing.T) {
	for text, want := range map[string][]uint32{"3": {3}, "7, 0-2,1": {0, 1, 2, 7}, "": nil, "-1": nil, "3-2": nil, "x": nil, "0-4000000000": nil, "0-2000000": nil} {
		var got Partitions
		if err := got.Set(text); (err == nil) != (want != nil) || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
