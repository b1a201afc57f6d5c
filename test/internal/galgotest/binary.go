// Package galgotest runs the built galgo binary for end-to-end tests.
//
// A test package hands its TestMain to [Main]. A test then calls [Start] for a
// broker, [StartCluster] for three, or [NewHome] to run commands without one.
package galgotest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

const mainPackage = "github.com/galgo-mq/galgo/cmd/galgo"

// builtVariable names the binary to a test that runs in a child of its test program.
const builtVariable = "GALGOTEST_BINARY"

// buildDir is set by Main, which also removes it.
var buildDir string

// Main runs a package's tests, and then removes the binary that they built:
//
//	func TestMain(m *testing.M) { galgotest.Main(m) }
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "galgotest-")
	if err == nil {
		err = os.Chmod(dir, 0o755) // for Home.RunUnprivileged
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	buildDir = dir
	code := m.Run()
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// Binary returns the path of the galgo binary, which the first call builds.
func Binary(t testing.TB) string {
	t.Helper()
	if buildDir == "" {
		t.Fatal("this package's TestMain must call galgotest.Main")
	}
	if built := os.Getenv(builtVariable); built != "" {
		return built
	}
	if err := trackSources(); err != nil {
		t.Fatal(err)
	}
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(buildDir, "galgo")
}

var build = sync.OnceValue(func() error {
	cmd := exec.Command("go", "build", "-o", filepath.Join(buildDir, "galgo"), mainPackage)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building galgo: %w\n%s", err, output)
	}
	return nil
})
