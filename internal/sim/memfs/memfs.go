// Package memfs is a file system in memory that knows what has been synced, so
// that a test can fail its operations and cut its power. It is deterministic
// and safe for concurrent use. Relative paths start at "/".
package memfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/galgo-mq/galgo/internal/vfs"
)

// Kind names a method of vfs.FS or vfs.File.
type Kind string

// The kinds of operation.
const (
	Open      Kind = "open"
	Create    Kind = "create"
	Mkdir     Kind = "mkdir"
	List      Kind = "list"
	Rename    Kind = "rename"
	Remove    Kind = "remove"
	SyncDir   Kind = "syncdir"
	FreeSpace Kind = "freespace"
	Lock      Kind = "lock"
	Read      Kind = "read"
	Write     Kind = "write"
	Size      Kind = "size"
	Truncate  Kind = "truncate"
	Sync      Kind = "sync"
	Close     Kind = "close"
)

// Op is an operation about to run. Path is the destination of a rename, and
// for an open file the path that opened it.
type Op struct {
	Kind Kind
	Path string
}

// FS implements vfs.FS.
type FS struct {
	fault atomic.Pointer[func(Op) error]

	mu      sync.Mutex
	root    *node
	journal []move // unsynced changes of names, oldest first
	free    uint64
	open    int
	read    int
}

var _ vfs.FS = (*FS)(nil)

// New returns a file system in which only "/" exists, with 1 TiB free.
func New() *FS { return &FS{root: newDir(), free: 1 << 40} }

// SetFault has fault called before every operation, outside the file system's
// lock. An error fails the operation, which then changes nothing, except that
// a write leaves its first half, a close still closes, and a file's sync loses
// the unsynced writes for good while they stay readable. Nil removes the fault.
func (f *FS) SetFault(fault func(op Op) error) { f.fault.Store(&fault) }

// SetFreeSpace sets what FreeSpace reports. It does not make writes fail.
func (f *FS) SetFreeSpace(n uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.free = n
}

// OpenFiles counts the files opened and not closed, locks aside.
func (f *FS) OpenFiles() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.open
}

// BytesRead counts the bytes that reads have returned.
func (f *FS) BytesRead() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.read
}

// do runs an operation under the lock, telling it whether it is to fail.
func (f *FS) do(op Op, run func(fault error) error) error {
	var fault error
	if hook := f.fault.Load(); hook != nil && *hook != nil {
		fault = (*hook)(op)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	err := run(fault)
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: string(op.Kind), Path: op.Path, Err: err}
}

// at runs an operation on a name whose directory must exist.
func (f *FS) at(kind Kind, path string, run func(name) error) error {
	return f.do(Op{kind, path}, func(fault error) error {
		if fault != nil {
			return fault
		}
		at, err := f.resolve(path)
		if err != nil {
			return err
		}
		return run(at)
	})
}

func (f *FS) resolve(full string) (name, error) {
	at := name{dir: f.root}
	for base := range strings.SplitSeq(path.Clean("/" + full)[1:], "/") {
		dir, err := at.asDir()
		if err != nil {
			return name{}, err
		}
		at = name{dir, base}
	}
	return at, nil
}

// file finds the file of a name, making it if create is set.
func (f *FS) file(at name, create bool) (*node, error) {
	if at.node() == nil && create {
		f.change(move{to: at, node: &node{}})
	}
	switch found := at.node(); {
	case found == nil:
		return nil, syscall.ENOENT
	case found.isDir():
		return nil, syscall.EISDIR
	default:
		return found, nil
	}
}

func (f *FS) Open(path string) (vfs.File, error)   { return f.openFile(Open, path) }
func (f *FS) Create(path string) (vfs.File, error) { return f.openFile(Create, path) }

func (f *FS) openFile(kind Kind, path string) (opened vfs.File, err error) {
	err = f.at(kind, path, func(at name) error {
		found, err := f.file(at, kind == Create)
		if err != nil {
			return err
		}
		if kind == Create && len(found.content)+len(found.synced)+len(found.edits) > 0 {
			found.edit(edit{truncate: true})
		}
		f.open++
		opened = &file{fs: f, node: found, path: path}
		return nil
	})
	return opened, err
}

func (f *FS) Mkdir(path string) error {
	return f.at(Mkdir, path, func(at name) error {
		if at.node() == nil {
			f.change(move{to: at, node: newDir()})
		}
		return nil
	})
}

func (f *FS) List(dir string) (names []string, err error) {
	err = f.at(List, dir, func(at name) error {
		found, err := at.asDir()
		if err == nil {
			names = slices.Sorted(maps.Keys(found.names))
		}
		return err
	})
	return names, err
}

func (f *FS) Rename(from, to string) error {
	return f.at(Rename, to, func(target name) error {
		source, err := f.resolve(from)
		if err != nil {
			return err
		}
		switch moved, replaced := source.node(), target.node(); {
		case moved == nil:
			return syscall.ENOENT
		case replaced != nil && (moved.isDir() || replaced.isDir()):
			return syscall.EEXIST
		case strings.HasPrefix(path.Clean("/"+to), path.Clean("/"+from)+"/"):
			return syscall.EINVAL
		default:
			f.change(move{from: source, to: target, node: moved})
			return nil
		}
	})
}

func (f *FS) Remove(path string) error {
	return f.do(Op{Remove, path}, func(fault error) error {
		if at, err := f.resolve(path); fault == nil && err == nil && at.node() != nil {
			f.remove(at)
		}
		return fault
	})
}

// remove takes a tree apart name by name, so a power cut can leave some of it.
func (f *FS) remove(at name) {
	found := at.node()
	for _, base := range slices.Sorted(maps.Keys(found.names)) {
		f.remove(name{found, base})
	}
	f.change(move{from: at, node: found})
}

func (f *FS) SyncDir(dir string) error {
	return f.at(SyncDir, dir, func(at name) error {
		found, err := at.asDir()
		if err == nil {
			f.settle(func(m move) bool { return m.from.dir == found || m.to.dir == found })
		}
		return err
	})
}

func (f *FS) FreeSpace(dir string) (free uint64, err error) {
	err = f.at(FreeSpace, dir, func(at name) error {
		if at.node() == nil {
			return syscall.ENOENT
		}
		free = f.free
		return nil
	})
	return free, err
}

func (f *FS) Lock(path string) (held io.Closer, err error) {
	err = f.at(Lock, path, func(at name) error {
		found, err := f.file(at, true)
		if err != nil {
			return err
		}
		if found.holder != nil {
			return vfs.ErrLocked
		}
		found.holder = &lock{f, found}
		held = found.holder
		return nil
	})
	if errors.Is(err, vfs.ErrLocked) {
		return nil, vfs.ErrLocked
	}
	return held, err
}

type lock struct {
	fs   *FS
	node *node
}

func (l *lock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	if l.node.holder != l {
		return fs.ErrClosed
	}
	l.node.holder = nil
	return nil
}
