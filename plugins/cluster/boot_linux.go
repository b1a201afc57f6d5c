package cluster

import (
	"os"
	"strings"
)

// bootID changes when the machine restarts, and with it loses what was not synced.
func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
