package datacmd

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/galgo-mq/galgo/core"
)

// count returns "1 log" or "2 logs".
func count[N int | uint32 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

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

// escapeJSON escapes what JSON allows and a terminal may act on, such as C1
// controls and changes of direction.
func escapeJSON(encoded []byte) []byte {
	escaped := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r == '\n' || strconv.IsPrint(r) {
			escaped = append(escaped, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
