package galgotest

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers a test binary that ends with no clean-up, as it does on
// a timeout.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
