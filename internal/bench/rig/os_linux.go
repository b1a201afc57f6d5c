package rig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// usableCPUs returns the CPUs that this process may run on, with the threads
// of one core side by side.
func usableCPUs() []int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return nil
	}
	var cpus []int
	core := map[int]int{}
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus, core[cpu] = append(cpus, cpu), firstSibling(cpu)
		}
	}
	slices.SortStableFunc(cpus, func(a, b int) int { return cmp.Compare(core[a], core[b]) })
	return cpus
}

func firstSibling(cpu int) int {
	siblings, _ := os.ReadFile(fmt.Sprintf("/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu))
	_, _ = fmt.Sscanf(string(siblings), "%d", &cpu) // with no topology, a CPU is its own core
	return cpu
}

// onCPUs runs start on a thread that is confined to cpus, so that the program
// it starts is confined from its first instruction and sizes GOMAXPROCS to fit.
func onCPUs(cpus []int, start func() error) error {
	if len(cpus) == 0 {
		return start()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before unix.CPUSet
	if err := cmp.Or(unix.SchedGetaffinity(0, &before), unix.SchedSetaffinity(0, setOf(cpus))); err != nil {
		return fmt.Errorf("pinning to CPUs %v: %w; try --no-pin", cpus, err)
	}
	return cmp.Or(start(), unix.SchedSetaffinity(0, &before))
}

// PinSelf confines this process to cpus, and sizes GOMAXPROCS to fit.
func PinSelf(cpus []int) error {
	runtime.GOMAXPROCS(len(cpus))
	confined := setOf(cpus)
	// A thread that is not yet confined may start another meanwhile.
	for done := map[int]bool{}; ; {
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return err
		}
		before := len(done)
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			if err := unix.SchedSetaffinity(id, confined); err != nil && !errors.Is(err, unix.ESRCH) {
				return fmt.Errorf("pinning to CPUs %v: %w; try --no-pin", cpus, err)
			}
			done[id] = true
		}
		if len(done) == before {
			return nil
		}
	}
}

func checkThreads(pid int, cpus []int) error {
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		var allowed unix.CPUSet
		if unix.SchedGetaffinity(id, &allowed) != nil {
			continue // it has ended
		}
		for _, cpu := range cpus {
			allowed.Clear(cpu)
		}
		if allowed.Count() > 0 {
			name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/comm", pid, id))
			return fmt.Errorf("the server's thread %q is not confined to CPUs %v", strings.TrimSpace(string(name)), cpus)
		}
	}
	return err
}

func setOf(cpus []int) *unix.CPUSet {
	var set unix.CPUSet
	for _, cpu := range cpus {
		set.Set(cpu)
	}
	return &set
}

// dieWithParent covers a benchmark that is killed outright. The child's own
// process group keeps Ctrl-C for the benchmark, which then cleans up in order.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// Flush returns once dir's file system has nothing left to write back.
func Flush(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}

// Resident returns the bytes of a process's resident memory.
func Resident(pid int) (uint64, error) { return statusBytes(pid, "VmRSS:") }

// PeakResident returns the most that Resident has been since ResetPeak.
func PeakResident(pid int) (uint64, error) { return statusBytes(pid, "VmHWM:") }

// ResetPeak starts PeakResident afresh.
func ResetPeak(pid int) error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)
}

func statusBytes(pid int, field string) (uint64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(status), field)
	var kibibytes uint64
	_, err = fmt.Sscan(value, &kibibytes)
	return kibibytes << 10, err
}

// CPUTime returns what all of a process's threads have used, in the kernel too.
func CPUTime(pid int) (time.Duration, error) {
	const scheduledTime = 2 // the clock that clock_getcpuclockid(3) names
	var used unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|scheduledTime), &used)
	return time.Duration(used.Nano()), err
}
