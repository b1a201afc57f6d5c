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
		}
		return fault
	})
}

func (*file) Allocate(_, _ int64) {}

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
