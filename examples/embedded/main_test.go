package main

import (
	"strings"
	"testing"
)

func TestTheJournalOutlivesARun(t *testing.T) {
	dir := t.TempDir()
	for _, step := range []struct{ entries, want string }{
		{"", ""},
		{"one two", "0 one\n1 two\n"},
		{"three", "0 one\n1 two\n2 three\n"},
	} {
		var out strings.Builder
		if err := run(t.Context(), dir, strings.Fields(step.entries), &out); err != nil || out.String() != step.want {
			t.Fatalf("adding %q: got %q and %v, want %q", step.entries, &out, err, step.want)
		}
	}
}
