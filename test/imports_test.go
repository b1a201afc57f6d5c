package test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

const ourModule = "github.com/galgo-mq/galgo"

// layers says which of our own packages each part of the tree may import. The
// first row that covers a package applies, and a path covers all below it.
var layers = []struct {
	dir       string
	mayImport []string
}{
	{"sdk", []string{"sdk"}},
	{"internal/sim", anyOfOurs},
	{"internal/bench", anyOfOurs},
	{"internal", []string{"internal", "sdk/wire"}},
	{"core", []string{"core", "internal", "sdk/wire"}},
	{"plugins/cluster", []string{"plugins/cluster", "sdk", "internal"}},
	{"plugins", []string{"sdk"}}, // and a plugin's own packages
	{"config", []string{"config", "sdk/module"}},
	{"broker/brokertest", anyOfOurs},
	{"broker", []string{"broker", "core", "config", "sdk", "internal"}},
	{"cmd", anyOfOurs},
	{"test", anyOfOurs},
}

var anyOfOurs = []string{"."}

// testSupport may import anything, so it must not be a way around the layers.
var testSupport = []string{"internal/sim", "internal/bench", "broker/brokertest", "test"}

var kernelParts = []string{"shard", "router", "reconciler", "dedup", "segment"}

// The kernel knows no sockets and no configuration files.
var notInKernel = []string{"net", "github.com/hashicorp/hcl", "github.com/knadh/koanf"}

// Only sdk/wire may import this, because it counts the bytes that are hashed.
const hashLibrary = "github.com/zeebo/xxh3"

func TestImportsGoOneWay(t *testing.T) {
	problems, packages := checkImports(t, os.DirFS(".."))
	for _, problem := range problems {
		t.Error(problem)
	}
	if !slices.Contains(packages, "cmd/galgo") {
		t.Errorf("the check missed cmd/galgo; it saw %v", packages)
	}
}

func TestImportCheckCatchesViolations(t *testing.T) {
	const ours = ourModule + "/"
	for _, test := range []struct{ file, imports, problem string }{
		{"sdk/client/a.go", ours + "sdk/wire", ""},
		{"sdk/client/a.go", ours + "internal/clock", "may import only"},
		{"sdk/client/a_windows.go", ours + "core", "may import only"},
		{"sdk/client/a_test.go", ours + "broker", ""},
		{"sdk/client/testdata/a.go", ours + "broker", ""},
		{"core/a.go", ours + "core/internal/shard", ""},
		{"core/a.go", ours + "sdk/module", "may import only"},
		{"core/a.go", ours + "sdk/wireless", "may import only"},
		{"core/a.go", ours + "internal/sim", "is for tests"},
		{"core/a.go", ours + "internal/bench/load", "is for tests"},
		{"core/a.go", "net", "the kernel must not"},
		{"core/internal/shard/a.go", "net/http", "the kernel must not"},
		{"core/a.go", "github.com/hashicorp/hcl/v2", "the kernel must not"},
		{"core/a.go", "github.com/knadh/koanf/v2", "the kernel must not"},
		{"core/internal/util/a.go", "fmt", "the kernel's parts are"},
		{"core/internal/a.go", "fmt", "the kernel's parts are"},
		{"core/internal/segment/a.go", hashLibrary, "wire.Checksum"},
		{"cmd/cli/a.go", hashLibrary, "wire.Checksum"},
		{"sdk/wire/a.go", hashLibrary, ""},
		{"internal/vfs/a.go", ours + "sdk/client", "may import only"},
		{"internal/sim/disk/a.go", ours + "broker", ""},
		{"plugins/auth/a.go", ours + "plugins/auth/internal/users", ""},
		{"plugins/auth/a.go", ours + "plugins/transport-tcp", "may import only"},
		{"plugins/auth/a.go", ours + "internal/clock", "may import only"},
		{"plugins/cluster/a.go", ours + "internal/clock", ""},
		{"config/a.go", ours + "sdk/wire", "may import only"},
		{"broker/a.go", ours + "plugins/auth", "may import only"},
		{"broker/a.go", ours + "broker/brokertest", "is for tests"},
		{"broker/brokertest/a.go", ours + "plugins/auth", ""},
		{"cmd/galgo/a.go", ours + "plugins/auth", ""},
		{"util/a.go", "fmt", "no rule covers"},
		{"a.go", "fmt", "no rule covers"},
		{"satellite/a.go", ours + "core", ""},
	} {
		source := fmt.Sprintf("//go:build !linux\n\npackage a\n\nimport _ %q\n", test.imports)
		problems, _ := checkImports(t, fstest.MapFS{test.file: {Data: []byte(source)}, "satellite/go.mod": {}})
		if got := strings.Join(problems, "\n"); (got == "") != (test.problem == "") || !strings.Contains(got, test.problem) {
			t.Errorf("%s importing %s: got %q, want %q", test.file, test.imports, got, test.problem)
		}
	}
}

// checkImports parses files itself, and so sees them whatever their build tags.
func checkImports(t *testing.T, tree fs.FS) (problems, packages []string) {
	t.Helper()
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && outsideModule(tree, name):
			return fs.SkipDir
		case entry.IsDir() || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		imports, err := importsOf(tree, name)
		for _, problem := range judgePackage(path.Dir(name), imports) {
			problems = append(problems, name+": "+problem)
		}
		packages = append(packages, path.Dir(name))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return problems, packages
}

// outsideModule says whether ./... skips the directory.
func outsideModule(tree fs.FS, dir string) bool {
	_, err := fs.Stat(tree, path.Join(dir, "go.mod"))
	name := path.Base(dir)
	return err == nil || name == "testdata" || name[0] == '.' || name[0] == '_'
}

func importsOf(tree fs.FS, name string) (imports []string, err error) {
	source, err := fs.ReadFile(tree, name)
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		return nil, err
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		imports = append(imports, imported)
	}
	return imports, nil
}

func judgePackage(dir string, imports []string) (problems []string) {
	allowed := allowedFor(dir)
	if allowed == nil {
		return []string{"no rule covers this package; give it a row in layers"}
	}
	if within(dir, "core/internal") && !within(strings.TrimPrefix(dir, "core/internal/"), kernelParts...) {
		problems = append(problems, fmt.Sprintf("the kernel's parts are %v and no others", kernelParts))
	}
	for _, imported := range imports {
		target, isOurs := strings.CutPrefix(imported, ourModule+"/")
		switch {
		case isOurs && !within(target, allowed...):
			problems = append(problems, fmt.Sprintf("imports %s, but may import only %v of ours", target, allowed))
		case isOurs && within(target, testSupport...) && !slices.Equal(allowed, anyOfOurs):
			problems = append(problems, "imports "+target+", which is for tests")
		case within(dir, "core") && within(imported, notInKernel...):
			problems = append(problems, "the kernel must not import "+imported)
		case within(imported, hashLibrary) && dir != "sdk/wire":
			problems = append(problems, "imports "+imported+"; use wire.Checksum")
		}
	}
	return problems
}

func allowedFor(dir string) []string {
	for _, layer := range layers {
		if !within(dir, layer.dir) {
			continue
		}
		if parts := strings.Split(dir, "/"); layer.dir == "plugins" && len(parts) > 1 {
			return append([]string{path.Join(parts[:2]...)}, layer.mayImport...)
		}
		return layer.mayImport
	}
	return nil
}

// within says whether name is one of roots, or lies below one.
func within(name string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		return root == "." || name == root || strings.HasPrefix(name, root+"/")
	})
}
