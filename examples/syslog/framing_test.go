package syslog

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func TestFraming(t *testing.T) {
	long := "<1>" + strings.Repeat("x", maxMessage-3)
	for name, test := range map[string]struct {
		stream string
		want   []string
	}{
		"lines":                {"<1>a\n<2>b\r\n\n<3>c", []string{"<1>a", "<2>b", "<3>c"}},
		"counted":              {"4 <1>a6 <2>b\nc", []string{"<1>a", "<2>b\nc"}},
		"mixed":                {"4 <1>a<2>b\n5 <3>c\n", []string{"<1>a", "<2>b", "<3>c"}},
		"numbers in lines":     {"2026 was long\n7\n0 <1>a\n12345678901 <1>b\n", []string{"2026 was long", "7", "0 <1>a", "12345678901 <1>b"}},
		"longest line":         {long + "\r\n<2>b\n", []string{long, "<2>b"}},
		"too long a line":      {long + long + "\n<2>b\n", []string{long + " (cut)", "<2>b"}},
		"too long a count":     {"65537 " + long + "x4 <2>b", []string{long + " (cut)", "<2>b"}},
		"left in the middle":   {"999999999 <1>a", []string{"<1>a (cut)"}},
		"left after the count": {"12 ", []string{"12 "}},
	} {
		for _, stream := range []io.Reader{strings.NewReader(test.stream), iotest.OneByteReader(strings.NewReader(test.stream))} {
			var got []string
			for r, err := bufio.NewReader(stream), error(nil); err == nil; {
				var message []byte
				var cut bool
				if message, cut, err = readMessage(r); cut {
					message = append(message, " (cut)"...)
				}
				if message = trim(message); len(message) > 0 {
					got = append(got, string(message))
				}
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("%s: got %.40q, want %.40q", name, got, test.want)
			}
		}
	}
}
