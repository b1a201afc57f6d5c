//go:build !linux

package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// usableCPUs returns none: only on Linux are processes pinned.
func usableCPUs() []int { return nil }

func onCPUs(_ []int, start func() error) error { return start() }

func replaceProcess(string, []string) error { return errors.ErrUnsupported }

func dieWithParent(*exec.Cmd) {}

// flush returns once the files under dir have nothing left to write back.
func flush(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return nil // a server may be deleting it
		}
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return nil
		}
		return errors.Join(file.Sync(), file.Close())
	})
}

func residentBytes(pid int) (uint64, error) {
	resident, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return 0, err
	}
	var kibibytes uint64
	_, err = fmt.Sscan(string(resident), &kibibytes)
	return kibibytes << 10, err
}
