// Package vfs is the kernel's file system, as an interface so that tests can
// fail its operations and cut its power.
package vfs

import (
	"errors"
	"io"
)

// FS is a file system. Creating, renaming or removing a name is durable only
// once SyncDir on its directory has succeeded. A missing name gives an error
// that matches fs.ErrNotExist.
type FS interface {
	// Open opens an existing file for reading and writing.
	Open(path string) (File, error)
	// Create opens a file, making it or emptying it.
	Create(path string) (File, error)
	// Mkdir makes a directory, unless it exists. Its parent must exist.
	Mkdir(path string) error
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
	// Rename atomically replaces a file, or moves a directory to a free name.
	Rename(from, to string) error
	// Remove removes a file or a whole tree, unless it is already gone. Open
	// files stay readable.
	Remove(path string) error
	SyncDir(dir string) error
	// FreeSpace returns how many more bytes fit on the disk that holds dir.
	FreeSpace(dir string) (uint64, error)
	// Lock takes an exclusive lock on a file, making it if need be, or fails
	// with ErrLocked. The lock ends with the process.
	Lock(path string) (io.Closer, error)
}

// ErrLocked means that another process holds the lock.
var ErrLocked = errors.New("locked by another process")

// File is an open file. Its methods are safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Allocate may set blocks aside for later writes. The size stays, and a
	// Truncate gives back those past it.
	Allocate(pos, length int64)
	// Sync makes earlier writes and truncations durable. After a failure those
	// writes may still be readable and yet never reach the disk, whatever a
	// later Sync says; only writing them again helps.
	Sync() error
}

// ReadFile returns a file's content, or ErrTooLarge if it exceeds limit bytes.
func ReadFile(fs FS, path string, limit int64) ([]byte, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, ErrTooLarge
	}
	content := make([]byte, size)
	if n, err := file.ReadAt(content, 0); n < len(content) {
		return nil, err
	}
	return content, nil
}

// ErrTooLarge means that a file is larger than any that Galgo writes there.
var ErrTooLarge = errors.New("the file is too large")
