package build

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// listedPackage is what `go list` says of a package.
type listedPackage struct {
	ImportPath, Name, Dir string
	GoFiles, CgoFiles     []string
}

// addedFactories returns the modules that the further packages offer.
func (w *workspace) addedFactories(ctx context.Context, extras []source) ([]factory, error) {
	if len(extras) == 0 {
		return nil, nil
	}
	args := []string{"list", "-mod=mod", "-json=ImportPath,Name,Dir,GoFiles,CgoFiles"}
	for _, extra := range extras {
		args = append(args, extra.Package)
	}
	output, err := w.run(ctx, args...)
	if err != nil {
		return nil, err
	}
	if err := w.holdVersion(ctx); err != nil {
		return nil, err
	}
	var factories []factory
	for listing := json.NewDecoder(bytes.NewReader(output)); listing.More(); {
		var listed listedPackage
		if err := listing.Decode(&listed); err != nil {
			return nil, fmt.Errorf("reading the output of `go list`: %w", err)
		}
		offered, err := offeredBy(listed)
		if err != nil {
			return nil, err
		}
		factories = append(factories, offered...)
	}
	return factories, w.identify(ctx, factories)
}

// offeredBy returns a package's exported functions that take nothing and return
// a module.Factory. They have no ids yet.
func offeredBy(listed listedPackage) (factories []factory, err error) {
	if listed.Name == "main" {
		return nil, fmt.Errorf("--with %s is a program; name the package that has its factory, or run it in a `plugin` block", listed.ImportPath)
	}
	for _, name := range slices.Concat(listed.GoFiles, listed.CgoFiles) {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(listed.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		imports := importsOf(file)
		for _, declaration := range file.Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok || !f.Name.IsExported() || f.Recv != nil || f.Type.TypeParams != nil || f.Type.Params.NumFields() != 0 || f.Type.Results.NumFields() != 1 {
				continue
			}
			if qualifier, result := qualified(f.Type.Results.List[0].Type); imports[qualifier] == modulePackage && result == "Factory" {
				factories = append(factories, factory{path: listed.ImportPath, name: listed.Name, function: f.Name.Name})
			}
		}
	}
	if len(factories) == 0 {
		return nil, fmt.Errorf("--with %s offers no module; it needs an exported function such as `func Factory() module.Factory`", listed.ImportPath)
	}
	return factories, nil
}

// identify sets the factories' ids, which only a program that calls them can
// tell. That runs here, even if the build is for another system.
func (w *workspace) identify(ctx context.Context, factories []factory) error {
	program, err := render(probeTemplate, factories)
	if err != nil {
		return err
	}
	defer os.RemoveAll(filepath.Join(w.dir, "probe"))
	if err := w.write("probe/main.go", program); err != nil {
		return err
	}
	// A package may print as it starts, so the answer comes in a file.
	answer := filepath.Join(w.dir, "probe", "ids")
	here := []string{"GOOS=" + runtime.GOOS, "GOARCH=" + runtime.GOARCH}
	if _, err := w.runWith(ctx, here, "run", "-mod=mod", "./probe", answer); err != nil {
		return err
	}
	content, err := os.ReadFile(answer)
	if err != nil {
		return fmt.Errorf("an added package ended the program before its factory was called: %w", err)
	}
	ids := strings.Split(string(content), "\x00")
	for i := range factories {
		factories[i].id = ids[i]
	}
	return nil
}
