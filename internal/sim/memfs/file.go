package memfs

import (
	"bytes"
	"io"
	"io/fs"
	"slices"
	"syscall"
)

type file struct {
	fs     *FS
	node   *node
	path   string
	closed bool
}

func (f *file) do(kind Kind, run func(fault error) error) error {
	return f.fs.do(Op{kind, f.path}, func(fault error) error {
		if f.closed {
			return fs.ErrClosed
		}
		return run(fault)
	})
}

func (f *file) ReadAt(into []byte, offset int64) (n int, err error) {
	err = f.do(Read, func(fault error) error {
		if offset < 0 {
			return syscall.EINVAL
		}
		if fault == nil && offset < int64(len(f.node.content)) {
			n = copy(into, f.node.content[offset:])
			f.fs.read += n
		}
		return fault
	})
	if err == nil && n < len(into) {
		err = io.EOF
	}
	return n, err
}

func (f *file) WriteAt(content []byte, offset int64) (n int, err error) {
	err = f.do(Write, func(fault error) error {
		if offset < 0 {
			return syscall.EINVAL
		}
		if n = len(content); fault != nil {
			n /= 2
		}
		if n > 0 {
			f.node.edit(edit{offset: int(offset), bytes: bytes.Clone(content[:n])})
		}
		return fault
	})
	return n, err
}

func (f *file) Size() (size int64, err error) {
	err = f.do(Size, func(fault error) error {
		if fault == nil {
			size = int64(len(f.node.content))
		}
		return fault
	})
	return size, err
}

func (f *file) Truncate(size int64) error {
	return f.do(Truncate, func(fault error) error {
		if size < 0 {
			return syscall.EINVAL
		}
		if fault == nil {
			f.node.edit(edit{offset: int(size), truncate: true})
			f.node.allocatedTo = min(f.node.allocatedTo, size)
		}
		return fault
	})
}

func (f *file) Allocate(pos, length int64) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	f.node.allocatedTo = max(f.node.allocatedTo, pos+length)
}

// Allocated returns how much is set aside past the ends of all files.
func (f *FS) Allocated() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.root.allocated()
}

func (n *node) allocated() int64 {
	total := max(n.allocatedTo-int64(len(n.content)), 0)
	for _, child := range n.names {
		total += child.allocated()
	}
	return total
}

func (f *file) Sync() error {
	return f.do(Sync, func(fault error) error {
		n := f.node
		if fault != nil {
			n.edits = slices.DeleteFunc(n.edits, func(e edit) bool { return !e.truncate })
			return fault
		}
		for _, e := range n.edits {
			n.synced = e.apply(n.synced)
		}
		n.edits = nil
		return nil
	})
}

func (f *file) Close() error {
	return f.do(Close, func(fault error) error {
		f.closed = true
		f.fs.open--
		return fault
	})
}
