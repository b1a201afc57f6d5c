package vfs

import (
	"syscall"
	_ "unsafe" // for linkname
)

// The runtime keeps both for outside callers: go.dev/issue/67401.

//go:linkname enterSyscallBlock runtime.entersyscallblock
func enterSyscallBlock()

//go:linkname exitSyscall runtime.exitsyscall
func exitSyscall()

// fdatasync gives up its processor at once. An ordinary system call keeps it
// until the runtime notices, which takes up to 20 ms in a busy process.
//
//go:nosplit
//go:norace
func fdatasync(fd uintptr) syscall.Errno {
	enterSyscallBlock()
	_, _, errno := syscall.RawSyscall6(syscall.SYS_FDATASYNC, fd, 0, 0, 0, 0, 0)
	exitSyscall()
	return errno
}
