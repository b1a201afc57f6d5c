package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATrialWritesTheExamplesRosterOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trial", "galgo.hcl")
	written := func() string {
		if err := writeTrialFile(path); err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(path)
		return string(text)
	}
	first := written()
	if written() != first {
		t.Error("a second run changed the file, and so the secret")
	}
	example, err := os.ReadFile("../../examples/cluster/galgo.hcl")
	if _, roster, _ := strings.Cut(first, "  node "); err != nil || len(roster) == 0 || !strings.HasSuffix(string(example), roster) {
		t.Errorf("the roster is not the example's (%v):\n%s", err, first)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others can read the secret (%v)", err)
	}
}
