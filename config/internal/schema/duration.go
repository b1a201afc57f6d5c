package schema

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	durationTerm  = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-zµ]+) *`)
	durationUnits = map[string]time.Duration{
		"ns": 1, "us": time.Microsecond, "µs": time.Microsecond, "usec": time.Microsecond,
		"ms": time.Millisecond, "msec": time.Millisecond, "millis": time.Millisecond,
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": day, "day": day, "w": 7 * day, "week": 7 * day,
		"month": day * 3044 / 100, "y": day * 36525 / 100, "year": day * 36525 / 100,
	}
)

// ParseDuration reads numbers with units, such as "90s", "1h 30m" or "7 days".
func ParseDuration(text string) (time.Duration, bool) {
	rest := strings.ToLower(strings.TrimSpace(text))
	var total time.Duration
	for {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, false
		}
		number, err := strconv.ParseFloat(term[1], 64)
		unit := cmp.Or(durationUnits[term[2]], durationUnits[strings.TrimSuffix(term[2], "s")])
		if err != nil || unit == 0 || float64(total)+number*float64(unit) > math.MaxInt64/2 {
			return 0, false
		}
		whole, fraction := math.Modf(number)
		total += time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit)))
		if rest = rest[len(term[0]):]; rest == "" {
			return total, true
		}
	}
}
