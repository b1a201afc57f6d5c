package cli

import "syscall"

// trialAttributes keep a node from outliving a trial that was killed.
func trialAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
