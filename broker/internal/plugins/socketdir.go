package plugins

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

const (
	dirPattern = "galgo-plugin-*"
	// maxParent leaves a socket's whole path within the system's 104 bytes.
	maxParent = 40
)

// socketDir is the private directory of one process. Its lock tells it from one
// that a killed broker has left.
type socketDir struct {
	path string
	lock *os.File
}

var sweepOnce sync.Once

func newSocketDir() (dir socketDir, err error) {
	for _, parent := range []string{os.TempDir(), "/tmp", "/dev/shm"} {
		if len(parent) > maxParent || !filepath.IsAbs(parent) {
			continue
		}
		if dir.path, err = os.MkdirTemp(parent, dirPattern); err != nil {
			continue
		}
		sweepOnce.Do(func() { sweep(parent) })
		if dir.lock, err = lock(dir.path); err == nil {
			return dir, nil
		}
		os.Remove(dir.path)
	}
	return dir, fmt.Errorf("no directory for a plugin's sockets; set TMPDIR to a writable one with a path of at most %d bytes: %w", maxParent, err)
}

func lock(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func (d socketDir) remove() {
	os.RemoveAll(d.path)
	d.lock.Close()
}

// sweep removes what killed brokers of this user have left. It knows such a
// directory by its name, its socket for the host, and its free lock.
func sweep(parent string) {
	sockets, _ := filepath.Glob(filepath.Join(parent, dirPattern, "*", hostSocket))
	for _, socket := range sockets {
		info, err := os.Lstat(socket)
		if err != nil || info.Mode().Type() != os.ModeSocket || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			continue
		}
		dir := socketDir{path: filepath.Dir(filepath.Dir(socket))}
		if dir.lock, err = lock(dir.path); err == nil {
			dir.remove()
		}
	}
}
