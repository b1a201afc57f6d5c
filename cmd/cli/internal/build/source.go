package build

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

const sourceVariable = "GALGO_SOURCE"

// source says where a package comes from: a version to fetch, or a Go module
// in a directory.
type source struct {
	With
	// local is nil for one to fetch.
	local *localModule
}

type localModule struct {
	path string
	// dir is absolute. If portable, the user gave it from the working directory,
	// and a kept go.mod gives it from its own.
	dir      string
	portable bool
}

// locate finds the source of Galgo, and of each further package.
func locate(withs []With) (galgo source, extras []source, err error) {
	for _, with := range withs {
		found := source{With: with}
		if with.Dir != "" {
			if found.local, err = moduleHolding(with); err != nil {
				return source{}, nil, fmt.Errorf("--with %s: %w", with, err)
			}
		}
		switch {
		case with.Package != galgoModule && within(with.Package, galgoModule) && with.Version != "":
			return source{}, nil, fmt.Errorf("--with %s: that package has Galgo's version, which --with %s@VERSION chooses", with, galgoModule)
		case with.Package != galgoModule:
			extras = append(extras, found)
		case with.Version == "" && with.Dir == "":
			return source{}, nil, fmt.Errorf("--with %s needs =DIR or @VERSION", with)
		case galgo.Package != "" && galgo.With != with:
			return source{}, nil, fmt.Errorf("--with %s and --with %s both say where Galgo is; give one", galgo, with)
		default:
			galgo = found
		}
	}
	if galgo.Package == "" {
		info, _ := debug.ReadBuildInfo()
		if galgo, err = findGalgo(info); err != nil {
			return source{}, nil, err
		}
	}
	return galgo, extras, checkAgreement(galgo, extras)
}

// findGalgo is for when no flag names Galgo's source. info describes this program.
func findGalgo(info *debug.BuildInfo) (source, error) {
	galgo := source{With: With{Package: galgoModule, Dir: os.Getenv(sourceVariable)}}
	if galgo.Dir != "" {
		var err error
		if galgo.local, err = moduleHolding(galgo.With); err != nil {
			return source{}, fmt.Errorf("%s=%s: %w", sourceVariable, galgo.Dir, err)
		}
		return galgo, nil
	}
	// The modules of the examples lie within a checkout, so the nearest may not be it.
	for local, err := enclosingModule("."); err == nil; local, err = enclosingModule(filepath.Dir(local.dir)) {
		if local.path == galgoModule {
			galgo.local, local.portable = local, true
			return galgo, nil
		}
		if local.dir == filepath.Dir(local.dir) {
			break
		}
	}
	if galgo.Version = publishedVersion(info); galgo.Version == "" {
		return source{}, fmt.Errorf("cannot find Galgo's source, as this program is not a released version; name a checkout with --with %s=DIR, or with %s",
			galgoModule, sourceVariable)
	}
	return galgo, nil
}

// publishedVersion returns the Galgo in a program, if it can be fetched.
func publishedVersion(info *debug.BuildInfo) string {
	if info == nil {
		return ""
	}
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		// Only a module that was fetched has a sum. A build in a checkout is stamped
		// with its tag or commit, and with +dirty after a change.
		tagged := semver.IsValid(m.Version) && semver.Build(m.Version) == "" && !gomodule.IsPseudoVersion(m.Version)
		if m.Path == galgoModule && m.Replace == nil && (tagged || m.Sum != "") {
			return m.Version
		}
	}
	return ""
}

// moduleHolding returns the Go module at or above with.Dir, which must have the package.
func moduleHolding(with With) (*localModule, error) {
	if found, err := os.Stat(with.Dir); err != nil || !found.IsDir() {
		return nil, fmt.Errorf("there is no directory %s", with.Dir)
	}
	local, err := enclosingModule(with.Dir)
	if err != nil {
		return nil, err
	}
	if !within(with.Package, local.path) || with.Package == galgoModule && local.path != galgoModule {
		return nil, fmt.Errorf("%s holds the Go module %s, which has no %s", local.dir, local.path, with.Package)
	}
	// The go command would look on the network for a package that is not here.
	below := filepath.Join(local.dir, strings.TrimPrefix(with.Package, local.path))
	if _, err := os.Stat(below); err != nil {
		return nil, fmt.Errorf("there is no directory %s", below)
	}
	local.portable = !filepath.IsAbs(with.Dir)
	return local, nil
}

func enclosingModule(start string) (*localModule, error) {
	dir, err := filepath.Abs(start)
	if err != nil {
		return nil, err
	}
	for ; ; dir = filepath.Dir(dir) {
		switch content, err := os.ReadFile(filepath.Join(dir, "go.mod")); {
		case err == nil:
			return &localModule{path: modfile.ModulePath(content), dir: dir}, nil
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case dir == filepath.Dir(dir):
			return nil, fmt.Errorf("there is no go.mod in %s or above it", start)
		}
	}
}

// checkAgreement refuses two directories for one Go module.
func checkAgreement(galgo source, extras []source) error {
	all := append([]source{galgo}, extras...)
	for i, extra := range all {
		if extra.local == nil {
			continue
		}
		if extra.local.path == galgoModule && (galgo.local == nil || galgo.local.dir != extra.local.dir) {
			return fmt.Errorf("--with %s would change Galgo's source; if you mean that, add --with %s=%s", extra, galgoModule, extra.local.dir)
		}
		if other := slices.IndexFunc(all[:i], func(s source) bool {
			return s.local != nil && s.local.path == extra.local.path && s.local.dir != extra.local.dir
		}); other >= 0 {
			return fmt.Errorf("--with %s and --with %s give two directories for the Go module %s", all[other], extra, extra.local.path)
		}
	}
	return nil
}

// version returns what a go.mod requires of a local module, which has no
// version of its own unless the user gave one.
func (s source) version() string {
	if s.Version != "" {
		return s.Version
	}
	if _, major, _ := gomodule.SplitPathVersion(s.local.path); major != "" {
		return gomodule.PathMajorPrefix(major) + ".0.0"
	}
	return "v0.0.0"
}
