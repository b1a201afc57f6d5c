package build

import (
	"archive/zip"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// files are contents by path.
type files map[string]string

// miniature has Galgo's shape and links in a moment. Its builds print their
// modules, and edition.
func miniature(edition string) files {
	return files{
		"go.mod":               "module " + galgoModule + "\n\ngo 1.26.0\n",
		"sdk/module/module.go": "package module\ntype Factory string\nfunc (f Factory) ID() string { return string(f) }\n",
		"cmd/cli/cli.go": `package cli
import "` + modulePackage + `"
func Run(_ []string, all ...module.Factory) int {
	for _, f := range all { print(f, " ") }
	print("` + edition + `")
	return 0
}`,
		"plugins/transport-tcp/tcp.go": offering("tcp", "Factory", "transport.tcp"),
		"plugins/auth/builtin.go":      offering("auth", "Builtin", "auth.builtin"),
		"cmd/galgo/main.go": `package main
import (
	"` + cliPackage + `"
	"` + galgoModule + `/plugins/auth"
	tcp "` + galgoModule + `/plugins/transport-tcp"
)
func main() {
	cli.Run(nil,
		tcp.Factory(), // transport.tcp
		auth.Builtin(), // auth.builtin
	)
}`,
	}
}

func offering(name, function, id string) string {
	return "package " + name + "\nimport \"" + modulePackage + "\"\nfunc " + function + "() module.Factory { return \"" + id + "\" }\n"
}

func goMod(path, galgoVersion string) string {
	return "module " + path + "\n\ngo 1.26.0\n\nrequire " + galgoModule + " " + galgoVersion + "\n"
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, dir string, tree files) {
	t.Helper()
	for name, content := range tree {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(content), 0o600))
	}
}

// enter moves the test to a directory with a miniature in "galgo src". The go
// command can fetch nothing there but what publish has offered.
func enter(t *testing.T) (publish func(path, version string, tree files)) {
	proxy := t.TempDir()
	t.Setenv("GOPROXY", "file://"+proxy)
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GONOPROXY", "none")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("GOFLAGS", os.Getenv("GOFLAGS")+" -modcacherw")
	t.Setenv(sourceVariable, "galgo src")
	t.Chdir(t.TempDir())
	save(t, "galgo src", miniature("local"))
	return func(path, version string, tree files) {
		var archive bytes.Buffer
		zipped := zip.NewWriter(&archive)
		for name, content := range tree {
			file, err := zipped.Create(path + "@" + version + "/" + name)
			check(t, err)
			_, err = file.Write([]byte(content))
			check(t, err)
		}
		check(t, zipped.Close())
		dir := filepath.Join(proxy, path, "@v")
		versions, _ := os.ReadFile(filepath.Join(dir, "list"))
		save(t, dir, files{
			"list": string(versions) + version + "\n", version + ".info": `{"Version":"` + version + `"}`,
			version + ".mod": tree["go.mod"], version + ".zip": archive.String(),
		})
	}
}

// attempt makes ./out unless the request is for something else. An error also
// has what the user saw before it.
func attempt(t *testing.T, request Request, withs ...string) (failure string) {
	t.Helper()
	for _, text := range withs {
		with, err := ParseWith(text)
		if err != nil {
			return err.Error()
		}
		request.With = append(request.With, with)
	}
	if request.Output == "" && request.Keep == "" {
		request.Output = "out"
	}
	var progress strings.Builder
	request.Progress = &progress
	if _, err := Run(t.Context(), request); err != nil {
		return progress.String() + err.Error()
	}
	return ""
}

func builds(t *testing.T, want string, request Request, withs ...string) {
	t.Helper()
	if failure := attempt(t, request, withs...); failure != "" {
		t.Fatal(failure)
	}
	prints(t, want, exec.Command("./out"))
}

func prints(t *testing.T, want string, cmd *exec.Cmd) {
	t.Helper()
	if got, err := cmd.CombinedOutput(); string(got) != want || err != nil {
		t.Errorf("the build printed %q (%v), want %q", got, err, want)
	}
}

func refuses(t *testing.T, want string, request Request, withs ...string) {
	t.Helper()
	if failure := attempt(t, request, withs...); !strings.Contains(failure, want) {
		t.Errorf("with %q: got %q, want %q", withs, failure, want)
	}
}
