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
	return ReplaceFileWith(fs, path, func(draft File) error {
		_, err := draft.WriteAt(content, 0)
		return err
	})
}

// ReplaceFileWith is ReplaceFile for content that fill writes. A draft that
// fails is removed, as the disk may be full.
func ReplaceFileWith(fs FS, path string, fill func(draft File) error) error {
	draft := path + ".tmp"
	file, err := fs.Create(draft)
	if err != nil {
		return err
	}
	if err = fill(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = fs.Rename(draft, path)
	}
	if err != nil {
		_ = fs.Remove(draft) // the next attempt empties it anyway
		return err
	}
	return fs.SyncDir(filepath.Dir(path))
}
