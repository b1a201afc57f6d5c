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

var (
	commandRow = regexp.MustCompile(`(?m)^\| (\d\w*) \|[^|]+\| (yes|refused|-) \| (yes|refused|-) \|`)
	// oneDialect matches a row of the broker's dispatch table.
	oneDialect = regexp.MustCompile(`wire\.(Command\w+):.*\bonly: wire\.(V01[12])`)
)

// This test has no build tag, as it needs no outside client.
func TestCompatibilityPageListsEveryCommand(t *testing.T) {
	// Each says whether a command is in 0.11 and in 0.12.
	listed := map[uint64][2]bool{}
	for _, row := range findIn(t, "../../docs/compatibility.md", commandRow) {
		code, _ := strconv.ParseUint(row[1], 0, 32)
		listed[code] = [2]bool{row[2] != "-", row[3] != "-"}
	}
	only := map[string]string{"CommandBind": "V012"} // it comes before a dialect is known, and checks its own
	for _, row := range findIn(t, "../../broker/internal/dispatch/table.go", oneDialect) {
		only[row[1]] = row[2]
	}
	commands := wireCommands(t)
	if len(commands) == 0 {
		t.Fatal("found no commands in sdk/wire")
	}
	for name, code := range commands {
		got, found := listed[code]
		if want := [2]bool{only[name] != "V012", only[name] != "V011"}; !found {
			t.Errorf("docs/compatibility.md has no row for %s (%d, or %#[2]x)", name, code)
		} else if got != want {
			t.Errorf("docs/compatibility.md has %s (%d) in 0.11 and 0.12 as %v, but the broker as %v", name, code, got, want)
		}
	}
}

func findIn(t *testing.T, path string, pattern *regexp.Regexp) [][]string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return pattern.FindAllStringSubmatch(string(text), -1)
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
