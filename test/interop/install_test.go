//go:build interop

// Package interop drives the built binary with Apache Iggy's own clients: the
// Python SDK (protocol 0.11), the Rust SDK (protocol 0.12.2), and a CLI for each
// protocol.
//
//	go test -tags interop -count=1 -timeout 80m ./test/interop
//
// It needs Python 3.10 or later, Rust 1.95 or later and a C compiler. It
// installs the clients from their registries, under galgo/interop in the user's
// cache directory. The CLIs are installed by the first test that needs them.
package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

var (
	cache string
	// drivers and members hold the commands that start each client's programs.
	drivers, members map[string][]string
)

func TestMain(m *testing.M) {
	if len(os.Args) == 6 && os.Args[1] == asMember {
		exitIf(runGoMember(os.Args[2], os.Args[3], os.Args[4], os.Args[5]), "the Go member")
		return
	}
	exitIf(installSDKs(), "installing Iggy's SDKs")
	galgotest.Main(m)
}

func exitIf(err error, what string) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", what, err)
		os.Exit(1)
	}
}

func installSDKs() error {
	userCache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	scripts, err := filepath.Abs("python")
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cache = filepath.Join(userCache, "galgo/interop")
	venv, target := filepath.Join(cache, "python"), filepath.Join(cache, "rust")
	interpreter := filepath.Join(venv, "bin/python")
	drivers = map[string][]string{
		python: {interpreter, filepath.Join(scripts, "driver.py")},
		rust:   {filepath.Join(target, "debug/galgo-interop")},
	}
	members = map[string][]string{
		python: {interpreter, filepath.Join(scripts, "member.py")},
		rust:   {filepath.Join(target, "debug/member")},
		ours:   {self, asMember},
	}
	steps := [][]string{
		{"python3", "-m", "venv", venv},
		{interpreter, "-m", "pip", "install", "--quiet", "--requirement", "python/requirements.txt"},
		{"cargo", "build", "--quiet", "--locked", "--manifest-path", "rust/Cargo.toml", "--target-dir", target},
	}
	if exists(filepath.Join(venv, "bin/pip")) && exists(interpreter) {
		steps = steps[1:]
	}
	for _, step := range steps {
		if err := runStep(exec.Command(step[0], step[1:]...)); err != nil {
			return err
		}
	}
	return nil
}

var installingCLI sync.Mutex

// installCLI returns the path of a version of Iggy's CLI.
func installCLI(version string) (string, error) {
	installingCLI.Lock()
	defer installingCLI.Unlock()
	root := filepath.Join(cache, "iggy-cli-"+version)
	binary := filepath.Join(root, "bin/iggy")
	if exists(binary) {
		return binary, nil
	}
	// Without its own lock file, a CLI would take a later SDK and with it a later protocol.
	cmd := exec.Command("cargo", "install", "--quiet", "--force", "--locked", "--debug",
		"--root", root, "--target-dir", filepath.Join(cache, "cli-target"), "iggy-cli@"+version)
	cmd.Env = append(os.Environ(), "CARGO_PROFILE_DEV_DEBUG=false", "CARGO_INCREMENTAL=0")
	return binary, runStep(cmd)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func runStep(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}
