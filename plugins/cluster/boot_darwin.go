package cluster

import "golang.org/x/sys/unix"

// bootID changes when the machine restarts, and with it loses what was not synced.
func bootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}
