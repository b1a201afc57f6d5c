package arg

import (
	"strconv"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Position is a place in each partition of a topic.
type Position struct {
	Kind   PositionKind
	Offset uint64
	Time   time.Time
}

// PositionKind says how a Position is given.
type PositionKind uint8

// Last is the newest message, and End the place after it.
const (
	First PositionKind = iota
	Last
	End
	AtOffset
	AtTime
)

// TimeExamples completes an error about a position.
const TimeExamples = "a time such as 2026-03-01T09:30:00Z or an age such as 15m"

// The words of other brokers' tools are understood too.
var positionWords = map[string]PositionKind{
	"first": First, "start": First, "beginning": First, "earliest": First, "oldest": First,
	"last": Last, "end": End, "latest": End,
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly, "2006-01-02TZ07:00",
}

// ParsePosition reads a time with no zone in that of now.
func ParsePosition(text string, now time.Time) (_ Position, ok bool) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if kind, found := positionWords[text]; found {
		return Position{Kind: kind}, true
	}
	if offset, err := strconv.ParseUint(text, 10, 64); err == nil {
		return Position{Kind: AtOffset, Offset: offset}, true
	}
	t, ok := parseTime(text, now)
	return Position{Kind: AtTime, Time: t}, ok
}

func parseTime(text string, now time.Time) (time.Time, bool) {
	if text == "now" {
		return now, true
	}
	if age, ok := ParseDuration(strings.TrimPrefix(strings.TrimSuffix(text, " ago"), "-")); ok {
		return now.Add(-age), true
	}
	if digits, isUnix := strings.CutPrefix(text, "@"); isUnix {
		n, err := strconv.ParseInt(digits, 10, 64)
		if len(digits) == 13 { // as seconds, it would be 30,000 years from now
			return time.UnixMilli(n), err == nil
		}
		return time.Unix(n, 0), err == nil && len(digits) <= 10
	}
	date, clock, _ := strings.Cut(strings.NewReplacer("UTC", "Z", "GMT", "Z").Replace(strings.ToUpper(text)), " ")
	stamp := strings.TrimSuffix(date+"T"+strings.ReplaceAll(clock, " ", ""), "T")
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, stamp, now.Location()); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// ParseDuration takes what a configuration file does, such as 90s or "7 days".
func ParseDuration(text string) (_ time.Duration, ok bool) {
	if d, err := time.ParseDuration(text); err == nil {
		return d, d >= 0
	}
	var micros config.Expiry
	if micros.UnmarshalText([]byte(text)) != nil || micros == 0 || micros == config.Unlimited {
		return 0, false
	}
	return time.Duration(micros) * time.Microsecond, true
}

// ForConsumer gives the newest message for End, which the caller is to skip.
func (p Position) ForConsumer() client.Position {
	switch p.Kind {
	case Last, End:
		return client.Last()
	case AtOffset:
		return client.AtOffset(p.Offset)
	case AtTime:
		return client.AtTime(p.Time)
	}
	return client.First()
}

// ForGroup is not for Last, which takes an offset for each partition.
func (p Position) ForGroup() client.GroupReset {
	switch p.Kind {
	case End:
		return client.GroupReset{To: wire.ResetToEnd}
	case AtOffset:
		return client.GroupReset{To: wire.ResetToOffset, Offset: p.Offset}
	case AtTime:
		// The zero time would mean none.
		return client.GroupReset{To: wire.ResetToTime, Time: time.UnixMicro(max(p.Time.UnixMicro(), 0))}
	}
	return client.GroupReset{To: wire.ResetToStart}
}
