package build

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	gomodule "golang.org/x/mod/module"
)

// With is a Go package whose modules join the build. If it is Galgo's own
// module path, it chooses Galgo's source instead.
type With struct {
	Package string
	// Version is any that `go get` takes, or empty for the latest.
	Version string
	// Dir, unless empty, holds the package or its Go module.
	Dir string
}

// ParseWith reads PACKAGE[@VERSION][=DIR].
func ParseWith(text string) (With, error) {
	rest, dir, hasDir := strings.Cut(text, "=")
	path, version, hasVersion := strings.Cut(rest, "@")
	with := With{Package: strings.TrimSuffix(path, "/"), Version: version, Dir: dir}
	switch {
	case strings.HasPrefix(path, ".") || filepath.IsAbs(path):
		return With{}, fmt.Errorf("that is a directory; write its import path first, as in example.com/mine=%s", path)
	case hasVersion && version == "":
		return With{}, errors.New("a version must follow the @")
	case hasDir && dir == "":
		return With{}, errors.New("a directory must follow the =")
	}
	// Most shells leave a ~ alone in the middle of a word.
	if below, ok := strings.CutPrefix(dir+"/", "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			return With{}, err
		}
		with.Dir = filepath.Join(home, below)
	}
	return with, gomodule.CheckImportPath(with.Package)
}

func (w With) String() string {
	text := w.Package
	if w.Version != "" {
		text += "@" + w.Version
	}
	if w.Dir != "" {
		text += "=" + w.Dir
	}
	return text
}

// within says whether the import path lies in the Go module, going by names alone.
func within(path, module string) bool { return strings.HasPrefix(path+"/", module+"/") }
