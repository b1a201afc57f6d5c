package tiering

import (
	"slices"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/core"
)

func TestLackedFilesGoLastAndOnlyForTheDisk(t *testing.T) {
	behind, current := core.Key{Partition: 1}, core.Key{Partition: 2}
	file := func(key core.Key, last, since uint64, lacked bool) segment {
		return segment{&core.Plan{Call: core.Call{Key: key}}, core.Span{LastIndex: last, FileSize: 10, Copy: &core.Remote{Since: since}}, lacked}
	}
	cases := map[string]struct {
		retention     time.Duration
		excess, short int64
		want          []eviction
	}{
		"not due":         {retention: time.Hour},
		"due":             {want: []eviction{{behind, 1}, {current, 1}}},
		"over the budget": {retention: time.Hour, excess: 99, want: []eviction{{behind, 1}, {current, 1}}},
		"a little short":  {retention: time.Hour, short: 20, want: []eviction{{behind, 1}, {current, 1}}},
		"shorter":         {retention: time.Hour, short: 21, want: []eviction{{behind, 2}, {current, 1}}},
	}
	for name, c := range cases {
		s := survey{now: time.UnixMicro(9), copied: []segment{
			file(behind, 1, 1, false), file(behind, 2, 2, true), file(behind, 3, 3, true), file(current, 1, 4, false),
		}}
		if got := s.evictions(c.retention, c.excess, c.short); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
