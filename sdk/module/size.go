package module

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Size is a setting that counts bytes, written as 4096, "8MiB" or "2 MB".
type Size uint64

func (s Size) String() string {
	number, unit := uint64(s), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if number == 0 || number%1024 != 0 {
			break
		}
		number, unit = number/1024, larger
	}
	return strconv.FormatUint(number, 10) + unit
}

// MarshalText returns s as a file spells it.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// A comma is refused, as it means thousands to some and a fraction to others.
var sizePattern = regexp.MustCompile(`^\d+(\.\d+ *[kmgtpe]| *)[a-z]*$`)

// UnmarshalText accepts a number with an optional unit.
func (s *Size) UnmarshalText(text []byte) error {
	word := strings.ToLower(strings.TrimSpace(string(text)))
	bytes, err := strconv.ParseUint(strings.TrimSuffix(word, "b"), 10, 64)
	if err != nil && sizePattern.MatchString(word) {
		bytes, err = humanize.ParseBytes(word)
	}
	if err != nil {
		return fmt.Errorf(`must be a size such as "128MiB" or "1 GB", not %.40q`, text)
	}
	*s = Size(bytes)
	return nil
}
