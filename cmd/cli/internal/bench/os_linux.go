package bench

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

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
	var before, confined unix.CPUSet
	for _, cpu := range cpus {
		confined.Set(cpu)
	}
	if err := cmp.Or(unix.SchedGetaffinity(0, &before), unix.SchedSetaffinity(0, &confined)); err != nil {
		return fmt.Errorf("pinning to CPUs %v: %w; try --no-pin", cpus, err)
	}
	return cmp.Or(start(), unix.SchedSetaffinity(0, &before))
}

func replaceProcess(program string, args []string) error {
	return syscall.Exec(program, append([]string{os.Args[0]}, args...), os.Environ())
}

// dieWithParent covers a benchmark that is killed outright. The child's own
// process group keeps Ctrl-C for the benchmark, which then cleans up in order.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// flush returns once dir's file system has nothing left to write back.
func flush(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return unix.Syncfs(int(file.Fd()))
}

func residentBytes(pid int) (uint64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, resident, _ := strings.Cut(string(status), "VmRSS:")
	var kibibytes uint64
	_, err = fmt.Sscan(resident, &kibibytes)
	return kibibytes << 10, err
}
