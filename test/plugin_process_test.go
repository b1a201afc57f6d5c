package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func TestAChildIsRestartedAndShownInStatus(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{Config: `auth "builtin" {
	  plugin {}
	}`})
	running := regexp.MustCompile(`auth\.builtin +healthy, plugin running as pid (\d+), 0 restarts`).FindStringSubmatch(succeeds(t, b.Run("", "status")))
	if running == nil {
		t.Fatal("the status shows no plugin")
	}
	pid, _ := strconv.Atoi(running[1])
	check(t, syscall.Kill(pid, syscall.SIGKILL))
	b.WaitForLog(regexp.MustCompile(`(?s)ended with signal: killed.*up again`))
	mentions(t, succeeds(t, b.Run("", "status")), ", 1 restart\n")
}

// The reload's own request goes through the transport that it replaces.
func TestReloadMovesATransportBetweenHomes(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "homes.hcl")
	save := func(plugin string) {
		check(t, os.WriteFile(file, fmt.Appendf(nil, "transport \"tcp\" {\n%s\n}\n", plugin), 0o600))
	}
	save("")
	b := galgotest.Start(t, galgotest.Options{Args: []string{"--config", file}})
	for _, plugin := range []string{"plugin {}", `plugin { env = { TZ = "UTC" } }`, ""} {
		save(plugin)
		succeeds(t, b.Run("", "reload"), "transport.tcp")
		if status := succeeds(t, b.Run("", "status")); strings.Contains(status, "plugin running") != (plugin != "") {
			t.Errorf("with %q, the status is:\n%s", plugin, status)
		}
	}
}
