package test

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func TestJSONLogsHoldNothingElse(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{Env: []string{"GALGO_LOG_FORMAT=json"}})
	locked := b.Home.Run("", "serve", anyPort, "--set", "log_format=json", "--data-dir", b.DataDir)
	b.Stop(syscall.SIGTERM)

	var entries []string
	for line := range strings.Lines(b.Log() + locked.Stderr) {
		var entry struct {
			Level   string `json:"@level"`
			Message string `json:"@message"`
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Errorf("%q: %v", line, err)
		}
		entries = append(entries, entry.Level+" "+entry.Message)
	}
	mentions(t, strings.Join(entries, "\n"), "info started\n", "info listening on tcp://", "info stopping\n", "\nerror ", "another")
}

func TestProfileRefusesWhatItCannotTake(t *testing.T) {
	t.Parallel()
	home := galgotest.NewHome(t)
	// Each is refused before any connection is made.
	failsInOneLine(t, home.Run("", "profile", "memory"), 2, "heap")
	failsInOneLine(t, home.Run("", "profile", "heap", "--seconds", "5"), 2, "takes no --seconds")
	failsInOneLine(t, home.Run("", "profile", "cpu", "--seconds", "0"), 2, "from 1 to 300")
}
