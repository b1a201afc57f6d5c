// Package surface lets a test hold part of the product to its record in
// test/surface. A record is a sorted list of facts that programs may rely on.
package surface

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "add new facts to the records in test/surface")

// Check fails unless facts, of one line each, are those of the record with this name.
// With -record it adds the new ones. Nothing here takes one away.
func Check(t *testing.T, name string, facts []string) {
	t.Helper()
	if err := check(filepath.Join(root(t), "test", "surface", name+".txt"), facts, *record); err != nil {
		t.Error(err)
	}
}

func check(path string, facts []string, add bool) error {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	facts = slices.Compact(slices.Sorted(slices.Values(facts)))
	gone, added := without(recorded, facts), without(facts, recorded)
	switch {
	case gone != "":
		return fmt.Errorf("programs may rely on these lines of %s, which no longer hold:\n%s\nThese are new:\n%s", path, gone, added)
	case added == "":
		return nil
	case add:
		return os.WriteFile(path, []byte(strings.Join(facts, "\n")+"\n"), 0o644)
	}
	return fmt.Errorf("%s lacks these lines. To promise them for good, run .ci/run record\n%s", path, added)
}

func without(facts, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(facts), func(fact string) bool { return slices.Contains(others, fact) }), "\n")
}

func root(t *testing.T) string {
	for dir := ".."; strings.Count(dir, "..") < 8; dir = filepath.Join(dir, "..") {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("no directory above this test has a go.mod")
	return ""
}
