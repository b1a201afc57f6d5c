package surface

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestARecordOnlyGrows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "record.txt")
	for i, step := range []struct {
		facts   string
		add     bool
		problem string
	}{
		{"b a", false, "lacks these lines"},
		{"b a", true, ""},
		{"a b a", false, ""},
		{"a b c", false, "record\nc"},
		{"a c", true, "no longer hold:\nb\n"},
		{"a b", false, ""},
	} {
		err := check(path, strings.Fields(step.facts), step.add)
		if (err == nil) != (step.problem == "") || err != nil && !strings.Contains(err.Error(), step.problem) {
			t.Errorf("step %d: got %v, want %q", i, err, step.problem)
		}
	}
}

func TestJSONListsWhatIsWritten(t *testing.T) {
	type inner struct{ Promoted bool }
	type outer struct {
		inner
		Tagged  []uint32 `json:"tag,omitempty"`
		Skipped int      `json:"-"`
		ByName  map[string]*time.Time
	}
	got := slices.Compact(JSON("x", reflect.TypeFor[outer]()))
	if want := []string{"x object", "x.Promoted bool", "x.tag[] uint32", "x.ByName.* Time"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
