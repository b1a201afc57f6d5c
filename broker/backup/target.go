package backup

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/galgo-mq/galgo/internal/vfs"
)

var disk vfs.OS

// target is a directory that was empty, and is being filled. That happens in
// place, as it may be a mount point.
type target struct {
	dir  string
	made bool
}

// openTarget makes a directory, or takes an empty one.
func openTarget(dir string) (*target, error) {
	switch err := os.Mkdir(dir, 0o700); {
	case err == nil:
		return &target{dir: dir, made: true}, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot make %s, as the directory above it does not exist", dir)
	case !errors.Is(err, fs.ErrExist):
		return nil, err
	}
	t := &target{dir: dir}
	names, err := t.entries()
	if err == nil && len(names) > 0 {
		err = fmt.Errorf("%s is not empty (it has %q): name a new or empty directory", dir, names[0])
	}
	return t, err
}

// entries leaves out what a new file system has.
func (t *target) entries() ([]string, error) {
	names, err := disk.List(t.dir)
	return slices.DeleteFunc(names, func(name string) bool { return name == "lost+found" }), err
}

// path returns where a path with slashes is.
func (t *target) path(within string) string { return filepath.Join(t.dir, filepath.FromSlash(within)) }

// sync makes the directory's own name durable.
func (t *target) sync() error {
	dir, err := filepath.Abs(t.dir)
	if err != nil || !t.made {
		return err
	}
	// The parent may be one that this user can write to and not read.
	if err := disk.SyncDir(filepath.Dir(dir)); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// abandon leaves the directory as it was found, by removing the named entries in order.
func (t *target) abandon(cause error, names ...string) error {
	for _, name := range names {
		if err := os.RemoveAll(t.path(name)); err != nil {
			return fmt.Errorf("%w; %s is unfinished, and could not be removed: %w", cause, t.dir, err)
		}
	}
	if t.made {
		_ = os.Remove(t.dir) // it stays if someone else has put anything in it
	}
	return cause
}

// writeFile makes a new, private and synced file of what fill writes.
func writeFile(path string, fill func(io.Writer) error) error {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = fill(out); err == nil {
		err = out.Sync()
	}
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	return err
}

// add is writeFile, and returns the file's entry for a manifest.
func (t *target) add(path string, fill func(io.Writer) (size int64, err error)) (file, error) {
	added, hash := file{Path: path}, sha256.New()
	err := writeFile(t.path(path), func(out io.Writer) (err error) {
		added.Size, err = fill(io.MultiWriter(out, hash))
		return err
	})
	added.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return added, err
}
