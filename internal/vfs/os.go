package vfs

import (
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// OS is the real file system. What it creates is private to the user.
type OS struct{}

type osFile struct{ *os.File }

func open(path string, flags int) (File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	return osFile{file}, nil
}

func (OS) Open(path string) (File, error)   { return open(path, 0) }
func (OS) Create(path string) (File, error) { return open(path, os.O_CREATE|os.O_TRUNC) }
func (OS) Rename(from, to string) error     { return os.Rename(from, to) }
func (OS) Remove(path string) error         { return os.RemoveAll(path) }

func (OS) Mkdir(path string) error {
	if err := os.Mkdir(path, 0o700); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

func (OS) List(dir string) ([]string, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

func (OS) SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (OS) FreeSpace(dir string) (uint64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return stat.Bavail * uint64(stat.Bsize), nil
}

func (OS) Lock(path string) (io.Closer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return flock(file, unix.LOCK_EX)
}

// flock closes the file if it cannot lock it.
func flock(file *os.File, how int) (io.Closer, error) {
	if err := unix.Flock(int(file.Fd()), how|unix.LOCK_NB); err != nil {
		file.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, ErrLocked
		}
		return nil, &os.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	return file, nil
}

// SyncData syncs a file as those of OS are synced.
func SyncData(file *os.File) error { return osFile{file}.Sync() }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
