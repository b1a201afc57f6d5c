package rig

import (
	"fmt"
	"os"
	"slices"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"
)

// WarmMemory touches that much free memory, up to half, and frees nearly all of
// it. A virtual machine may hand free blocks back to its host, and whoever next
// fills the page cache with them would pay several times the usual cost. Only
// whole blocks go back, so a page of each is held until release.
func WarmMemory(bytes int64) (release func(), err error) {
	var system unix.Sysinfo_t
	if err := unix.Sysinfo(&system); err != nil {
		return nil, fmt.Errorf("warming memory: %w", err)
	}
	spare := system.Freeram * uint64(system.Unit)
	if limit, err := memlimit.FromCgroup(); err == nil {
		spare = min(spare, limit)
	}
	memory, err := unix.Mmap(-1, 0, int(min(uint64(bytes), spare/2)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, fmt.Errorf("warming memory: %w", err)
	}
	const blockSize = 2 << 20
	page := os.Getpagesize()
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // so that a block here is one of the machine's
	for i := 0; i < len(memory); i += page {
		memory[i] = 1
	}
	_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE) // or the kernel would fill the holes again
	for block := range slices.Chunk(memory, blockSize) {
		if len(block) > page {
			_ = unix.Madvise(block[:page], unix.MADV_COLD) // splits a huge page, which is otherwise freed only whole
			_ = unix.Madvise(block[page:], unix.MADV_DONTNEED)
		}
	}
	return func() { _ = unix.Munmap(memory) }, nil
}
