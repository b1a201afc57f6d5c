package build

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	gomodule "golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

// customModule is the path of the Go module that a build makes.
const customModule = "galgo-custom"

// require writes the go.mod, with Galgo and each further package in it.
func (w *workspace) require(ctx context.Context, galgo source, extras []source) (err error) {
	if w.galgo = galgo; galgo.local != nil {
		w.galgoDir = galgo.local.dir
		fmt.Fprintln(w.progress, "using Galgo in", w.galgoDir)
	} else {
		if w.galgo.Version, w.galgoDir, err = w.download(ctx, galgo.With); err != nil {
			return err
		}
		fmt.Fprintln(w.progress, "using Galgo", w.galgo.Version)
	}
	if err := w.writeGoMod(append([]source{w.galgo}, extras...)); err != nil {
		return err
	}
	// One call for all, so that the go command refuses versions that conflict.
	var queries []string
	for _, extra := range extras {
		if extra.local == nil && (extra.Version != "" || !w.mayHave(extra.Package)) {
			queries = append(queries, extra.String())
		}
	}
	if len(queries) > 0 {
		_, err = w.run(ctx, append([]string{"get"}, queries...)...)
	}
	return err
}

// mayHave says whether a package's name puts it in a Go module that is settled
// already. `go get` would move that module to its latest version.
func (w *workspace) mayHave(path string) bool {
	return within(path, galgoModule) || slices.ContainsFunc(w.locals, func(m *localModule) bool { return within(path, m.path) })
}

func (w *workspace) download(ctx context.Context, with With) (version, dir string, err error) {
	output, err := w.run(ctx, "mod", "download", "-json", with.String())
	var found struct{ Version, Dir, Error string }
	if err = cmp.Or(err, json.Unmarshal(output, &found)); err == nil {
		return found.Version, found.Dir, nil
	}
	if json.Unmarshal(output, &found) == nil && found.Error != "" {
		err = errors.New(found.Error)
	}
	return "", "", fmt.Errorf("%w\ncannot fetch Galgo %s; name a checkout with --with %s=DIR", err, with.Version, galgoModule)
}

func (w *workspace) writeGoMod(sources []source) error {
	path := filepath.Join(w.galgoDir, "go.mod")
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	galgos, err := modfile.ParseLax(path, content, nil)
	if err != nil {
		return err
	}
	file, sumDirs := new(modfile.File), []string{w.galgoDir}
	err = file.AddModuleStmt(customModule)
	if galgos.Go != nil {
		err = errors.Join(err, file.AddGoStmt(galgos.Go.Version))
	}
	if w.galgo.local == nil {
		err = errors.Join(err, file.AddRequire(galgoModule, w.galgo.Version))
	}
	for _, s := range sources {
		if s.local == nil {
			continue
		}
		if err := gomodule.Check(s.local.path, s.version()); err != nil && s.Version != "" {
			return fmt.Errorf("--with %s: %w", s, err)
		}
		err = errors.Join(err, file.AddRequire(s.local.path, s.version()), file.AddReplace(s.local.path, "", s.local.dir, ""))
		w.locals, sumDirs = append(w.locals, s.local), append(sumDirs, s.local.dir)
	}
	return errors.Join(err, w.write("go.mod", modfile.Format(file.Syntax)), w.writeGoSum(sumDirs))
}

// writeGoSum starts from the sums that the sources were tested with, so that a
// build whose modules are all in the cache needs no network.
func (w *workspace) writeGoSum(dirs []string) error {
	var sums []byte
	seen := map[string]bool{}
	for _, dir := range dirs {
		content, err := os.ReadFile(filepath.Join(dir, "go.sum"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for line := range strings.Lines(string(content)) {
			if line = strings.TrimSpace(line) + "\n"; line != "\n" && !seen[line] {
				sums, seen[line] = append(sums, line...), true
			}
		}
	}
	return w.write("go.sum", sums)
}

// holdVersion fails if the requirements of others have moved Galgo. Nothing
// can move it from a directory.
func (w *workspace) holdVersion(ctx context.Context) error {
	if w.galgo.local != nil {
		return nil
	}
	graph, err := w.run(ctx, "mod", "graph")
	if err != nil {
		return err
	}
	var selected string
	var culprits []string
	for edge := range strings.Lines(string(graph)) {
		switch from, version, ok := strings.Cut(strings.TrimSpace(edge), " "+galgoModule+"@"); {
		case !ok:
		case from == customModule:
			selected = version
		case semver.Compare(version, w.galgo.Version) > 0:
			culprits = append(culprits, from+" needs Galgo "+version)
		}
	}
	if len(culprits) == 0 && selected == w.galgo.Version {
		return nil
	}
	if len(culprits) == 0 {
		culprits = []string{"the versions in --with need Galgo " + cmp.Or(selected, "at an older version")}
	}
	return fmt.Errorf("%s, but this build is of %s; choose other versions of what you add, or move Galgo with --with %s@VERSION",
		strings.Join(culprits, " and "), w.galgo.Version, galgoModule)
}
