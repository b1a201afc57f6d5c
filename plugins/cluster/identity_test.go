package cluster

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/internal/vfs"
)

func opened(t *testing.T, dir, node string) *identity {
	t.Helper()
	i := &identity{fs: vfs.OS{}}
	if err := i.open(dir, node); err != nil {
		t.Fatal(err)
	}
	return i
}

func wantFailure(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %q", err, cause)
	}
}

func TestADirectoryBelongsToOneNodeAndOneCluster(t *testing.T) {
	dir := t.TempDir()
	if err := opened(t, dir, "a").remember("X"); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, (&identity{fs: vfs.OS{}}).open(dir, "b"), `belongs to node "a", and this is node "b"`)

	again := opened(t, dir, "a")
	if again.admit("Y") || !again.admit("X") || !again.admit("") {
		t.Error("after a restart, the node does not keep to its cluster")
	}
	wantFailure(t, again.remember("Y"), "belongs to cluster X, but its catalog to cluster Y")

	if err := os.WriteFile(filepath.Join(dir, identityFile), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, (&identity{fs: vfs.OS{}}).open(dir, "a"), "damaged")
}

func TestABlankNodeKeepsToTheFirstClusterItHearsOf(t *testing.T) {
	dir := t.TempDir()
	if blank := opened(t, dir, "a"); !blank.admit("X") || blank.admit("Y") {
		t.Error("a blank node let two clusters in")
	}
	if !opened(t, dir, "a").admit("Y") {
		t.Error("hearsay outlived a restart")
	}
}

func TestTheBootIDIsKnown(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("this system has none")
	}
	if id := bootID(); len(id) != 36 {
		t.Errorf("got %q, want a UUID", id)
	}
}
