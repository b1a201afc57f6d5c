package consumecmd

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

const pollMillis = 250

func hasType(out io.Writer, want fs.FileMode) bool {
	file, ok := out.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().Type() == want
}

func isFile(out io.Writer) bool { return hasType(out, 0) }

// whenReaderLeaves calls left once out is a pipe that nobody reads, as after `head`.
// On a quiet topic, the write that would show this may never come.
func whenReaderLeaves(out io.Writer, left func()) (stop func()) {
	var stopped atomic.Bool
	if pipe, ok := out.(*os.File); ok && hasType(out, fs.ModeNamedPipe) {
		go func() {
			raw, err := pipe.SyscallConn()
			for (err == nil || errors.Is(err, unix.EINTR)) && !stopped.Load() {
				watched := make([]unix.PollFd, 1) // errors and hang-ups need no asking for
				if raw.Control(func(fd uintptr) {
					watched[0].Fd = int32(fd)
					_, err = unix.Poll(watched, pollMillis)
				}) != nil {
					return
				}
				if watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
					left()
				}
				if watched[0].Revents != 0 {
					return
				}
			}
		}()
	}
	return func() { stopped.Store(true) }
}
