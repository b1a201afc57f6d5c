//go:build interop

// Package interop drives the built binary with Apache Iggy's own clients: the
// Python SDK (protocol 0.11) and the Rust SDK (protocol 0.12.2).
//
//	go test -tags interop -count=1 -timeout 30m ./test/interop
//
// It needs Python 3.10 or later, Rust 1.95 or later and a C compiler. It
// installs both clients under galgo/interop in the user's cache directory.
package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// drivers holds the command that starts each outside client's driver.
var drivers map[string][]string

func TestMain(m *testing.M) {
	if err := install(); err != nil {
		fmt.Fprintln(os.Stderr, "installing the outside clients:", err)
		os.Exit(1)
	}
	galgotest.Main(m)
}

func install() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	script, err := filepath.Abs("python/driver.py")
	if err != nil {
		return err
	}
	venv, target := filepath.Join(cache, "galgo/interop/python"), filepath.Join(cache, "galgo/interop/rust")
	interpreter := filepath.Join(venv, "bin/python")
	for _, step := range [][]string{
		{"python3", "-m", "venv", venv},
		{interpreter, "-m", "pip", "install", "--quiet", "--requirement", "python/requirements.txt"},
		{"cargo", "build", "--quiet", "--locked", "--manifest-path", "rust/Cargo.toml", "--target-dir", target},
	} {
		cmd := exec.Command(step[0], step[1:]...)
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
	}
	drivers = map[string][]string{
		python: {interpreter, script},
		rust:   {filepath.Join(target, "debug/galgo-interop")},
	}
	return nil
}
