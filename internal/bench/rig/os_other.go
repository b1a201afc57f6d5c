//go:build !linux

package rig

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// usableCPUs returns none: only on Linux are processes pinned.
func usableCPUs() []int { return nil }

func onCPUs(_ []int, start func() error) error { return start() }

// PinSelf fails, as SplitCPUs never gives it CPUs.
func PinSelf([]int) error { return errors.ErrUnsupported }

func checkThreads(int, []int) error { return nil }

func dieWithParent(*exec.Cmd) {}

// Flush returns once the files under dir have nothing left to write back.
func Flush(dir string) error {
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

// WarmMemory does nothing here.
func WarmMemory(int64) (release func(), err error) { return func() {}, nil }

// PeakResident knows only the present here.
func PeakResident(pid int) (uint64, error) { return Resident(pid) }

// ResetPeak has nothing to reset.
func ResetPeak(int) error { return nil }

// CPUTime is not measured here, and is zero.
func CPUTime(int) (time.Duration, error) { return 0, nil }

// Resident returns the bytes of a process's resident memory.
func Resident(pid int) (uint64, error) {
	resident, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return 0, err
	}
	var kibibytes uint64
	_, err = fmt.Sscan(string(resident), &kibibytes)
	return kibibytes << 10, err
}
