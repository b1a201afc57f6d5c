package test

import (
	"bytes"
	"debug/buildinfo"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// optionalLibraries are the Go modules that leave a build with a module.
var optionalLibraries = map[string]string{
	"cluster.raft":   "go.etcd.io/raft/v3",
	"tiering.s3":     "github.com/minio/minio-go/v7",
	"transport.quic": "github.com/quic-go/quic-go",
	"transport.ws":   "github.com/coder/websocket",
}

// homeWithGo returns a home, outside the checkout, that shares the real user's
// Go settings and caches.
func homeWithGo(t *testing.T) (home *galgotest.Home, checkout string) {
	t.Helper()
	output, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPATH", "GOENV", "GOFLAGS", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN").Output()
	check(t, err)
	var settings map[string]string
	check(t, json.Unmarshal(output, &settings))
	home = galgotest.NewHome(t)
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"} {
		settings[name] = os.Getenv(name)
	}
	for name, value := range settings {
		home.Env = append(home.Env, name+"="+value)
	}
	// Telemetry would write to the home while the test removes it.
	check(t, home.Program("go", "telemetry", "off").Run())
	checkout, err = filepath.Abs("..")
	check(t, err)
	return home, checkout
}

func links(t *testing.T, binary, library string) bool {
	t.Helper()
	info, err := buildinfo.ReadFile(binary) // what `go version -m` prints
	check(t, err)
	return slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == library })
}

func moduleIDs(listing string) []string {
	return regexp.MustCompile(`(?m)^[a-z]+\.[a-z0-9_-]+`).FindAllString(listing, -1)
}

func TestABuildWithoutAModuleLacksItsLibrary(t *testing.T) {
	t.Parallel()
	home, checkout := homeWithGo(t)
	want := moduleIDs(succeeds(t, home.Run("", "modules")))
	args := []string{"build", "--with", ourModule + "=" + checkout, "-o", "small"}
	for _, id := range append(slices.Collect(maps.Keys(optionalLibraries)), "handler.console") {
		args, want = append(args, "--without", id), slices.DeleteFunc(want, func(other string) bool { return other == id })
	}
	// The first compilation may take longer than a command is otherwise given.
	if output, err := home.Command(args...).CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	small := filepath.Join(home.Dir, "small")
	for id, library := range optionalLibraries {
		if standard, custom := links(t, galgotest.Binary(t), library), links(t, small, library); !standard || custom {
			t.Errorf("%s is linked with %s: %v; without it: %v", library, id, standard, custom)
		}
	}
	page, err := os.ReadFile("../plugins/console/web/index.html")
	check(t, err)
	for binary, want := range map[string]bool{galgotest.Binary(t): true, small: false} {
		if content, err := os.ReadFile(binary); err != nil || bytes.Contains(content, page) != want {
			t.Errorf("%s should have the console's page: %v (%v)", binary, want, err)
		}
	}
	listing, err := home.Program(small, "modules").Output()
	if got := moduleIDs(string(listing)); err != nil || !slices.Equal(got, want) {
		t.Errorf("the build has %q (%v), want %q", got, err, want)
	}
	mentions(t, string(listing), ourModule+" => "+checkout+" ") // a directory has no version
}

func TestTheStandardMainNamesItsModulesTruly(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("../cmd/galgo/main.go")
	check(t, err)
	var named []string
	for _, match := range regexp.MustCompile(`\(\), +// (.*)`).FindAllStringSubmatch(string(source), -1) {
		named = append(named, match[1])
	}
	if actual := moduleIDs(succeeds(t, galgotest.NewHome(t).Run("", "modules"))); !slices.Equal(named, actual) {
		t.Errorf("the comments in cmd/galgo/main.go say %q, but its modules are %q", named, actual)
	}
}

func TestBuildSaysWhatItLacks(t *testing.T) {
	t.Parallel()
	home := galgotest.NewHome(t)
	failsInOneLine(t, home.Run("", "build"), 2, "-o FILE")
	failsInOneLine(t, home.Run("", "build", "--with", "./mine", "-o", "out"), 2, "import path")
	failsInOneLine(t, home.Run("", "build", "--with", ourModule+"=nowhere", "-o", "out"), 1, "there is no directory nowhere")
}
