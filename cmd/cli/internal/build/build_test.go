package build

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

func TestAPackageOffersEachOfItsFactories(t *testing.T) {
	enter(t)
	save(t, "mine", files{
		"go.mod": goMod("example.com/mine/v2", "v1.7.0"),
		"auth/auth.go": `package auth
import sdk "` + modulePackage + `"
type T struct{}
func init() { println("noise") }
func One() sdk.Factory { return "auth.one" }
func Two() (f sdk.Factory) { return "auth.two" }
func TCP() sdk.Factory { return "transport.tcp" }
func hidden() sdk.Factory { return "auth.hidden" }
func Named(name string) sdk.Factory { return sdk.Factory(name) }
func Generic[X any]() sdk.Factory { return "auth.generic" }
func (T) Method() sdk.Factory { return "auth.method" }
func Other() T { return T{} }`,
		"auth/auth_test.go": offering("auth", "Tested", "auth.tested"),
	})
	save(t, ".", files{"go.work": "not one that parses"})
	work, err := filepath.Abs("go.work")
	check(t, err)
	t.Setenv("GOWORK", work)
	builds(t, "noise\nauth.builtin auth.one transport.tcp local", Request{Without: []string{"auth.two", "transport.tcp"}},
		"example.com/mine/v2/auth=mine", "example.com/mine/v2/auth=mine/auth", galgoModule+"/plugins/auth")
}

func TestAFailureLeavesEverythingAsItWas(t *testing.T) {
	enter(t)
	save(t, "mine", files{
		"go.mod":           goMod("example.com/mine", "v0.0.0"),
		"bare/bare.go":     "package bare\n",
		"program/main.go":  offering("main", "Factory", "auth.main"),
		"tcp/tcp.go":       offering("tcp", "Factory", "transport.tcp"),
		"broken/broken.go": offering("broken", "Factory", "auth.broken") + "var _ = missing\n",
	})
	save(t, "copy", files{"go.mod": goMod("example.com/mine", "v0.0.0")})
	save(t, "other galgo", miniature("other"))
	save(t, "other galgo", files{"cmd/cli/broken.go": "package cli\nvar _ = absent\n"})
	save(t, ".", files{"galgo.hcl": "precious"})
	check(t, os.WriteFile("out", []byte("the old binary"), 0o700))
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	before, err := filepath.Glob("*")
	check(t, err)
	here, err := os.Getwd()
	check(t, err)

	for withs, want := range map[string]string{
		"example.com/mine/bare=mine":    "offers no module",
		"example.com/mine/program=mine": "is a program",
		"example.com/mine/tcp=mine": "two modules are named transport.tcp, from " + galgoModule +
			"/plugins/transport-tcp.Factory and example.com/mine/tcp.Factory; to replace the standard one, add --without transport.tcp",
		"example.com/mine/broken=mine":                     "\n" + here + "/mine/broken/broken.go:4:9: undefined: missing",
		galgoModule + "=other galgo":                       "undefined: absent",
		"example.com/mine/typo=mine":                       "there is no directory " + here + "/mine/typo",
		"example.com/mine=nowhere":                         "there is no directory nowhere",
		"example.com/mine=.":                               "there is no go.mod",
		"example.com/yours=mine":                           "holds the Go module example.com/mine",
		"example.com/mine/tcp@latest=mine":                 "not a semantic version",
		"example.com/unpublished":                          "`go get` failed",
		"example.com/mine=mine,example.com/mine=copy":      "two directories",
		galgoModule + "=mine":                              "holds the Go module example.com/mine",
		galgoModule:                                        "needs =DIR or @VERSION",
		galgoModule + "@v9.0.0":                            "cannot fetch Galgo v9.0.0; name a checkout with --with " + galgoModule + "=DIR",
		galgoModule + "@v1.0.0," + galgoModule + "@v1.1.0": "both say where Galgo is",
		galgoModule + "/plugins/auth=other galgo":          "would change Galgo's source",
		galgoModule + "/plugins/auth@v1.1.0":               "has Galgo's version",
		"./mine":                                           "example.com/mine=./mine",
		"example.com/mine@":                                "a version must follow",
		"example.com/mine=":                                "a directory must follow",
		"-x":                                               "malformed import path",
	} {
		refuses(t, want, Request{Output: "out", Keep: "kept"}, strings.Split(withs, ",")...)
	}
	refuses(t, "--without quic: there is no such module, only transport.tcp, auth.builtin", Request{Without: []string{"quic"}})
	refuses(t, "is a directory", Request{Output: "mine"})
	refuses(t, "is not a program", Request{Output: "galgo.hcl"})
	refuses(t, "there is no directory bin", Request{Output: "bin/galgo"})
	refuses(t, "already has a go.mod", Request{Keep: "mine"})
	t.Setenv("PATH", "")
	refuses(t, "needs the Go toolchain", Request{})

	after, _ := filepath.Glob("*")
	left, _ := os.ReadDir(temporary)
	if old, _ := os.ReadFile("out"); string(old) != "the old binary" || !slices.Equal(before, after) || len(left) > 0 {
		t.Errorf("the binary is %.20q, the files were %q and are %q, and the temporary ones are %v", old, before, after, left)
	}
}

func TestNothingMovesGalgosVersion(t *testing.T) {
	publish := enter(t)
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		publish(galgoModule, version, miniature(version))
		publish("example.com/mine", version, files{"go.mod": goMod("example.com/mine", version), "mine.go": offering("mine", "Factory", "auth.mine")})
	}
	save(t, "near", files{"go.mod": goMod("example.com/near", "v1.1.0"), "near.go": offering("near", "Factory", "auth.near")})
	const old = galgoModule + "@v1.0.0"
	refuses(t, "example.com/mine@v1.1.0 needs Galgo v1.1.0, but this build is of v1.0.0", Request{}, old, "example.com/mine")
	refuses(t, "example.com/near@v0.0.0 needs Galgo v1.1.0, but this build is of v1.0.0", Request{}, old, "example.com/near=near")
	builds(t, "transport.tcp auth.builtin auth.mine v1.0.0", Request{}, old, "example.com/mine@v1.0.0", galgoModule+"/plugins/auth")

	built, err := buildinfo.ReadFile("out")
	check(t, err)
	if version := publishedVersion(built); version != "v1.0.0" {
		t.Errorf("that build would make the next from %q", version)
	}
	builds(t, "transport.tcp auth.builtin auth.mine local", Request{}, "example.com/mine")
}

func TestAKeptBuildMovesWithItsTree(t *testing.T) {
	enter(t)
	save(t, "mine", files{"go.mod": goMod("example.com/mine", "v0.0.0"), "mine.go": offering("os", "Factory", "auth.mine")})
	if failure := attempt(t, Request{Keep: "deploy/galgo"}, "example.com/mine=./mine"); failure != "" {
		t.Fatal(failure)
	}
	moved := t.TempDir()
	for _, name := range []string{"galgo src", "mine", "deploy"} {
		check(t, os.Rename(name, filepath.Join(moved, name)))
	}
	t.Chdir(filepath.Join(moved, "deploy/galgo"))
	t.Setenv("GOWORK", "off")
	prints(t, "", exec.Command("go", "mod", "tidy", "-diff"))
	prints(t, "transport.tcp auth.builtin auth.mine local", exec.Command("go", "run", "."))
}

func TestTheOrderOfGalgosSources(t *testing.T) {
	enter(t)
	save(t, "checkout", miniature("enclosing"))
	save(t, "checkout/examples/mine", files{"go.mod": goMod("example.com/mine", "v0.0.0")})
	outside, err := os.Getwd()
	check(t, err)
	program := func(version string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Path: galgoModule, Version: version}}
	}
	expect := func(info *debug.BuildInfo, want string) {
		t.Helper()
		found, err := findGalgo(info)
		got := found.Version
		if err != nil {
			got = err.Error()
		} else if found.local != nil {
			got = found.local.dir
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	t.Chdir("checkout/examples/mine")
	expect(program("v1.2.3"), "GALGO_SOURCE=galgo src: there is no directory")
	t.Setenv(sourceVariable, filepath.Join(outside, "galgo src"))
	expect(program("v1.2.3"), "galgo src")
	t.Setenv(sourceVariable, "")
	expect(program("v1.2.3"), "checkout")
	t.Chdir(outside)
	expect(program("v1.2.3"), "v1.2.3")
	replaced := &debug.BuildInfo{Deps: []*debug.Module{{Path: galgoModule, Version: "v1.2.3", Replace: &debug.Module{Path: "../fork"}}}}
	for _, info := range []*debug.BuildInfo{nil, replaced, program("(devel)"), program("v1.2.3+dirty"), program("v0.0.0-20260102030405-0123456789ab")} {
		expect(info, "--with "+galgoModule+"=DIR")
	}
}

func TestAStandardModuleNeedsItsName(t *testing.T) {
	tree, dir := miniature(""), t.TempDir()
	tree["cmd/galgo/main.go"] = strings.Replace(tree["cmd/galgo/main.go"], "// transport.tcp\n", "", 1)
	save(t, dir, tree)
	if _, err := standardFactories(dir); err == nil || !strings.Contains(err.Error(), "main.go:9:") {
		t.Errorf("two modules on one line gave %v", err)
	}
}
