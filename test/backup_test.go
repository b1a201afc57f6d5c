package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func TestABackupRestoresToAnotherBroker(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "shop/orders")
	succeeds(t, b.Run("one\ntwo\n", "produce", "shop/orders"))
	succeeds(t, b.Run("", "consume", "shop/orders", "--group", "billing"))
	succeeds(t, b.Run("three\n", "produce", "shop/orders"))

	dir := filepath.Join(t.TempDir(), "monday")
	var summary struct{ Messages int }
	check(t, json.Unmarshal([]byte(succeeds(t, b.Run("", "backup", dir, "--json"), "1 topic, 1 partition, 3 messages")), &summary))
	if summary.Messages != 3 {
		t.Errorf("the JSON counts %d messages", summary.Messages)
	}
	succeeds(t, b.Run("late\n", "produce", "shop/orders"))
	failsInOneLine(t, b.Run("", "backup", dir), 1, "is not empty")
	failsInOneLine(t, b.Run("", "backup", "-"), 2, "a backup is a directory")
	failsInOneLine(t, b.Run("", "restore", dir, "--data-dir", b.DataDir), 1, "is not empty")
	failsInOneLine(t, b.Run("", "restore", dir, "--data-dir="), 2, "--data-dir is empty")
	succeeds(t, b.Run("", "restore", dir, "--dry-run"), "is whole")

	b.Stop(syscall.SIGTERM)
	b.DataDir = filepath.Join(t.TempDir(), "restored")
	succeeds(t, b.Home.Run("", "restore", dir, "--data-dir", b.DataDir), "3 messages", "galgo serve --data-dir")
	succeeds(t, b.Home.Run("", "data", "verify", "--data-dir", b.DataDir))
	b.Restart()
	for want, args := range map[string][]string{"one\ntwo\nthree\n": nil, "three\n": {"--group", "billing"}} {
		if got := succeeds(t, b.Run("", append([]string{"consume", "shop/orders"}, args...)...)); got != want {
			t.Errorf("consume %v: got %q, want %q", args, got, want)
		}
	}

	check(t, os.Remove(filepath.Join(dir, "MANIFEST")))
	failsInOneLine(t, galgotest.NewHome(t).Run("", "restore", dir), 1, "was interrupted")
}
