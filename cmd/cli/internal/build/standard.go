package build

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// standardFactories reads the list in the standard main of the Galgo that is
// being built, which need not be the Galgo that is running.
func standardFactories(galgoDir string) ([]factory, error) {
	positions, name := token.NewFileSet(), filepath.Join(galgoDir, "cmd", "galgo", "main.go")
	file, err := parser.ParseFile(positions, name, nil, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, fmt.Errorf("reading the standard modules: %w", err)
	}
	imports, comments := importsOf(file), map[int]string{}
	for _, comment := range file.Comments {
		comments[positions.Position(comment.Pos()).Line] = strings.TrimSpace(comment.Text())
	}
	for node := range ast.Preorder(file) {
		run, isCall := node.(*ast.CallExpr)
		if !isCall || len(run.Args) == 0 {
			continue
		}
		if qualifier, function := qualified(run.Fun); imports[qualifier] != cliPackage || function != "Run" {
			continue
		}
		var factories []factory
		for _, argument := range run.Args[1:] {
			at := positions.Position(argument.Pos())
			f := factory{id: comments[at.Line]}
			if call, ok := argument.(*ast.CallExpr); ok && len(call.Args) == 0 {
				f.name, f.function = qualified(call.Fun)
			}
			if f.path = imports[f.name]; f.path == "" || f.id == "" {
				return nil, fmt.Errorf("%s: a standard module needs a line such as `tcp.Factory(), // transport.tcp`", at)
			}
			delete(comments, at.Line)
			factories = append(factories, f)
		}
		return factories, nil
	}
	return nil, fmt.Errorf("%s does not list the standard modules in a call of cli.Run", name)
}

// importsOf returns a file's import paths, by the names that it calls them.
func importsOf(file *ast.File) map[string]string {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		name := path.Base(imported)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		imports[name] = imported
	}
	return imports
}

// qualified splits an expression such as tcp.Factory. A bare name has the
// qualifier ".", as what a dot imports does.
func qualified(expression ast.Expr) (qualifier, name string) {
	switch e := expression.(type) {
	case *ast.Ident:
		return ".", e.Name
	case *ast.SelectorExpr:
		if left, ok := e.X.(*ast.Ident); ok {
			return left.Name, e.Sel.Name
		}
	}
	return "", ""
}
