package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
)

// position is what --from says.
type position struct {
	kind   positionKind
	offset uint64
	time   time.Time
}

type positionKind uint8

const (
	atFirst positionKind = iota
	atLast
	atOffset
	atTime
)

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
}

// parsePosition reads a time with no zone in that of now.
func parsePosition(text string, now time.Time) (position, error) {
	text = strings.TrimSpace(text)
	switch strings.ToLower(text) {
	case "first":
		return position{kind: atFirst}, nil
	case "last":
		return position{kind: atLast}, nil
	}
	if offset, err := strconv.ParseUint(text, 10, 64); err == nil {
		return position{kind: atOffset, offset: offset}, nil
	}
	if age, err := time.ParseDuration(text); err == nil {
		return position{kind: atTime, time: now.Add(-age.Abs())}, nil
	}
	date, clock, _ := strings.Cut(strings.ToUpper(text), " ")
	stamp := strings.TrimSuffix(date+"T"+strings.ReplaceAll(clock, " ", ""), "T")
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, stamp, now.Location()); err == nil {
			return position{kind: atTime, time: t}, nil
		}
	}
	return position{}, usagef("--from is first, last, an offset, a time such as 2026-03-01T09:30:00Z or an age such as 15m, not %q", text)
}

func (p position) forConsumer() client.Position {
	switch p.kind {
	case atLast:
		return client.Last()
	case atOffset:
		return client.AtOffset(p.offset)
	case atTime:
		return client.AtTime(p.time)
	}
	return client.First()
}
