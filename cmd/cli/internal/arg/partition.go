package arg

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
)

// MaxPartitions is the most that a broker has.
const MaxPartitions = 1 << 17

// Number reads a whole number of at least least. what names it in the error.
func Number(what, text string, least uint32) (uint32, error) {
	n, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
	if err != nil || uint32(n) < least || n > math.MaxInt32 {
		return 0, kit.Usagef("%s is a whole number from %d on, not %q", what, least, text)
	}
	return uint32(n), nil
}

// Partitions is a flag that takes numbers and ranges, such as 0,4-7.
type Partitions []uint32

// Set adds to the list, which it keeps sorted.
func (p *Partitions) Set(text string) error {
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, err1 := Number("", from, 0)
		last, err2 := Number("", to, first)
		if err1 != nil || err2 != nil || last >= MaxPartitions {
			return kit.Usagef("write numbers or ranges of partitions, such as 0,4-7")
		}
		for id := first; id <= last; id++ {
			*p = append(*p, id)
		}
		slices.Sort(*p)
		*p = slices.Compact(*p)
	}
	return nil
}

// Type is for help pages.
func (*Partitions) Type() string { return "partitions" }

func (p *Partitions) String() string { return Ranges(*p, ",") }

// Ranges returns sorted numbers as "1-3", separator, "7".
func Ranges[N uint32 | int64](numbers []N, separator string) string {
	var ranges []string
	for len(numbers) > 0 {
		run := 1
		for run < len(numbers) && numbers[run] == numbers[run-1]+1 {
			run++
		}
		text := strconv.FormatInt(int64(numbers[0]), 10)
		if run > 1 {
			text += "-" + strconv.FormatInt(int64(numbers[run-1]), 10)
		}
		ranges, numbers = append(ranges, text), numbers[run:]
	}
	return strings.Join(ranges, separator)
}
