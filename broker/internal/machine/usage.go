package machine

import (
	"os"
	"runtime"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Measure fills in the figures of the process, the machine, and the disk that
// holds dir. What the system does not tell stays 0. CPU use is an average since
// the start of the process, or of the machine.
func Measure(stats *wire.Stats, dir string) {
	stats.ProcessID, stats.OSName, stats.OpenFilesLimit = uint32(os.Getpid()), runtime.GOOS, descriptorLimit()
	stats.Hostname, _ = os.Hostname()
	var system unix.Utsname
	if unix.Uname(&system) == nil {
		stats.OSVersion, stats.KernelVersion = unix.ByteSliceToString(system.Version[:]), unix.ByteSliceToString(system.Release[:])
	}
	stats.FreeDisk, stats.TotalDisk = Disk(dir)
	if proc, err := procfs.NewDefaultFS(); err == nil {
		measureMachine(stats, proc)
		measureProcess(stats, proc)
	}
}

// Disk returns the bytes left on the disk that holds dir, and its size, or zeros.
func Disk(dir string) (free, total uint64) {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil {
		return 0, 0
	}
	return disk.Bavail * uint64(disk.Bsize), disk.Blocks * uint64(disk.Bsize)
}

func measureMachine(stats *wire.Stats, proc procfs.FS) {
	if memory, err := proc.Meminfo(); err == nil && memory.MemTotalBytes != nil && memory.MemAvailableBytes != nil {
		stats.TotalMemory, stats.AvailableMemory = *memory.MemTotalBytes, *memory.MemAvailableBytes
	}
	if machine, err := proc.Stat(); err == nil {
		cpu := machine.CPUTotal
		if busy := cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ; busy > 0 {
			stats.TotalCPU = float32(100 * busy / (busy + cpu.Idle + cpu.Iowait + cpu.Steal))
		}
	}
}

func measureProcess(stats *wire.Stats, proc procfs.FS) {
	self, err := proc.Self()
	if err != nil {
		return
	}
	if process, err := self.Stat(); err == nil {
		stats.ProcessMemory, stats.Threads = uint64(process.ResidentMemory()), uint32(process.NumThreads)
		if started, err := process.StartTime(); err == nil {
			stats.ProcessCPU = float32(100 * process.CPUTime() / max(float64(time.Now().Unix())-started, 1))
		}
	}
	if io, err := self.IO(); err == nil {
		stats.ReadBytes, stats.WrittenBytes = io.ReadBytes, io.WriteBytes
	}
	if open, err := self.FileDescriptorsLen(); err == nil {
		stats.OpenFiles = uint64(open)
	}
}
