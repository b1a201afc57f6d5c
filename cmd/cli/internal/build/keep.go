package build

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
)

var keptFiles = []string{"main.go", "go.mod", "go.sum"}

// checkKeep refuses to overwrite files, which the user may have edited.
func checkKeep(dir string) error {
	if dir == "" {
		return nil
	}
	for _, name := range keptFiles {
		switch _, err := os.Lstat(filepath.Join(dir, name)); {
		case err == nil:
			return fmt.Errorf("--keep %s already has a %s; remove it, or name another directory", dir, name)
		case !errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("--keep: %w", err)
		}
	}
	return nil
}

// keep copies the module to dir.
func (w *workspace) keep(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := errors.Join(w.makePortable(dir), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	for _, name := range keptFiles {
		content, err := os.ReadFile(filepath.Join(w.dir, name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// makePortable rewrites go.mod for a life in dir, in a tree that may be checked
// out elsewhere.
func (w *workspace) makePortable(dir string) error {
	content, err := os.ReadFile(filepath.Join(w.dir, "go.mod"))
	if err != nil {
		return err
	}
	file, err := modfile.Parse("go.mod", content, nil)
	if err != nil {
		return err
	}
	for _, local := range w.locals {
		relative, err := filepath.Rel(dir, local.dir)
		if err != nil || !local.portable {
			continue
		}
		if !modfile.IsDirectoryPath(relative) {
			relative = "./" + relative
		}
		if err := file.AddReplace(local.path, "", relative, ""); err != nil {
			return err
		}
	}
	return w.write("go.mod", modfile.Format(file.Syntax))
}
