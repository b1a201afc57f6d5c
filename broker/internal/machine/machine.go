// Package machine tells what the process may use, and what it is using.
package machine

import (
	"math"
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// Shards returns one for each usable CPU, on whichever NUMA node. The runtime
// has already weighed the affinity mask and the cgroup's quota.
func Shards() int { return shardsFor(runtime.NumCPU(), runtime.GOMAXPROCS(0)) }

// shardsFor gives several CPUs at least two, so that one slow write to the disk
// does not hold up every partition.
func shardsFor(cpus, usable int) int { return min(cpus, max(usable, 2), 1024) }

// MemoryBudget returns the bytes that requests in flight may take. Replies may take as many.
func MemoryBudget() int { return int(min(128<<20, debug.SetMemoryLimit(-1)/8)) }

// Descriptors divides the limit on open files between segments and connections.
func Descriptors() (segments, connections int) { return divideDescriptors(descriptorLimit()) }

func divideDescriptors(limit uint64) (segments, connections int) {
	total := int(min(limit, math.MaxInt32))
	// The rest is for listeners, logs, modules, and files that are open only briefly.
	return total / 2, total - total/2 - min(total/4, 256)
}

func descriptorLimit() uint64 {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 1024
	}
	return limit.Cur
}
