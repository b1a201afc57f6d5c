package vfs

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// ReadOnlyOS is the real file system, for a reader that must change nothing.
// It works on a read-only mount too.
type ReadOnlyOS struct{ OS }

func readOnly(op, path string) error { return &os.PathError{Op: op, Path: path, Err: unix.EROFS} }

func (ReadOnlyOS) Create(path string) (File, error) { return nil, readOnly("create", path) }
func (ReadOnlyOS) Mkdir(path string) error          { return readOnly("mkdir", path) }
func (ReadOnlyOS) Rename(from, _ string) error      { return readOnly("rename", from) }
func (ReadOnlyOS) Remove(path string) error         { return readOnly("remove", path) }

func (ReadOnlyOS) Open(path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return osFile{file}, nil
}

// Lock shares the lock with other readers. If the file is missing, as in a
// copy of a data directory, no writer holds it, and Lock takes nothing.
func (ReadOnlyOS) Lock(path string) (io.Closer, error) {
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return io.NopCloser(nil), nil
	}
	if err != nil {
		return nil, err
	}
	return flock(file, unix.LOCK_SH)
}
