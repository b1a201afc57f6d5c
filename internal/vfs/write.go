package vfs

import (
	"errors"
	"path/filepath"
)

// WriteFile replaces a file's content, with no promise across a power cut.
func WriteFile(fs FS, path string, content []byte) error {
	file, err := fs.Create(path)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(content, 0)
	return errors.Join(err, file.Close())
}

// ReplaceFile replaces a file's content durably. A power cut leaves the old
// content or the new.
func ReplaceFile(fs FS, path string, content []byte) error {
	draft := path + ".tmp"
	file, err := fs.Create(draft)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(content, 0); err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := fs.Rename(draft, path); err != nil {
		return err
	}
	return fs.SyncDir(filepath.Dir(path))
}
