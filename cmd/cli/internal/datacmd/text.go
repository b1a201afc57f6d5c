package datacmd

import (
	"fmt"
	"strings"

	"github.com/galgo-mq/galgo/core"
)

// span returns "byte 3" or "bytes 3 to 5".
func span[N int64 | uint64](noun string, first, last N) string {
	if first == last {
		return fmt.Sprintf("%s %d", noun, first)
	}
	return fmt.Sprintf("%ss %d to %d", noun, first, last)
}

// describe returns a finding as one line.
func describe(found *core.Finding) string {
	place := []string{found.File}
	if found.End > found.Pos {
		place = append(place, span("byte", found.Pos, found.End-1))
	}
	if found.FirstRecord > 0 {
		place = append(place, span("record", found.FirstRecord, found.LastRecord))
	}
	switch {
	case found.OpenEnded():
		place = append(place, fmt.Sprintf("offsets from %d", found.From))
	case found.To > found.From:
		place = append(place, span("offset", found.From, found.To-1))
	case found.FirstRecord > 0:
		place = append(place, "no offset")
	}
	return fmt.Sprintf("%s: %s: %s", severity(found), strings.Join(place, ", "), found.Reason)
}

func severity(found *core.Finding) string {
	if found.Harmless {
		return "harmless"
	}
	return "damage"
}
