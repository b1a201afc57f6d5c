package interop

import (
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var commandRow = regexp.MustCompile(`(?m)^\| (\d\w*) \|[^|]+\| (yes|refused|-) \| (yes|refused|-) \|`)

// This test has no build tag, as it needs no outside client.
func TestCompatibilityPageListsEveryCommand(t *testing.T) {
	page, err := os.ReadFile("../../docs/compatibility.md")
	if err != nil {
		t.Fatal(err)
	}
	listed := map[uint64]bool{}
	for _, row := range commandRow.FindAllStringSubmatch(string(page), -1) {
		code, _ := strconv.ParseUint(row[1], 0, 32)
		listed[code] = true
	}
	commands := wireCommands(t)
	if len(commands) == 0 {
		t.Fatal("found no commands in sdk/wire")
	}
	for name, code := range commands {
		if !listed[code] {
			t.Errorf("docs/compatibility.md has no row for %s (%d)", name, code)
		}
	}
}

// wireCommands returns the constants of type wire.Command.
func wireCommands(t *testing.T) map[string]uint64 {
	paths, _ := filepath.Glob("../../sdk/wire/*.go")
	positions := token.NewFileSet()
	var files []*ast.File
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(positions, path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	// The constants need no imports, so the errors about those do not matter.
	checker := types.Config{IgnoreFuncBodies: true, Error: func(error) {}}
	wire, _ := checker.Check("wire", positions, files, nil)
	commands := map[string]uint64{}
	for _, name := range wire.Scope().Names() {
		if c, is := wire.Scope().Lookup(name).(*types.Const); is && c.Type().String() == "wire.Command" {
			commands[name], _ = constant.Uint64Val(c.Val())
		}
	}
	return commands
}
