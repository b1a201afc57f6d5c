package plugins

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func groupAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// killAtEnd has the kernel kill a process group when a pipe loses its writer, as
// it does however the broker dies. Pdeathsig alone would spare a wrapper's children.
func killAtEnd(pipe *os.File, group int) {
	for _, setting := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(pipe.Fd(), setting[0], setting[1]); err != nil {
			return // the plugin still sees the pipe end
		}
	}
}
