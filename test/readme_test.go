package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// fromCheckout is how the README runs galgo.
const fromCheckout = "go run ./cmd/galgo"

// readme holds the commands above the README's first section.
type readme struct {
	// serve is for the first terminal, and clients for the second.
	serve, clients string
	tests          []string
}

func readReadme(t *testing.T) (r readme) {
	page, err := os.ReadFile("../README.md")
	check(t, err)
	top, _, _ := strings.Cut(string(page), "\n## ")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(top, -1) {
		switch commands := block[1]; {
		case strings.HasPrefix(commands, "go test"):
			r.tests = append(r.tests, strings.Split(commands, "\n")...)
		case r.serve == "":
			r.serve = commands
		default:
			r.clients += commands + "\n"
		}
	}
	return r
}

// ownLoopback gives home the usual ports at an address of its own, where they are free.
func ownLoopback(t *testing.T, home *galgotest.Home) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has many loopback addresses")
	}
	ip := fmt.Sprintf("127.%d.%d.1", 1+rand.N(250), rand.N(250))
	for name, port := range map[string]string{"TCP": "8090", "QUIC": "8080", "WS": "8092", "HTTP": "3000"} {
		home.Env = append(home.Env, "GALGO_TRANSPORT_"+name+"_LISTEN="+ip+":"+port)
	}
	home.Env = append(home.Env, "GALGO_ADDR="+ip+":8090")
}

// shell returns a command that runs a script, not yet started.
type shell func(script string) *exec.Cmd

// finishScript runs a script that must succeed, and returns its standard output.
func finishScript(t *testing.T, sh shell, script string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := sh(script)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s\nended with %v:\n%s%s", script, err, output, &stderr)
	}
	return string(output)
}

// serveInTerminal gives a broker's script a process group, which is what Ctrl-C reaches.
func serveInTerminal(t *testing.T, sh shell, script string) (serve *running, ctrlC func()) {
	cmd := sh(script)
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setpgid = true
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	serve = start(t, cmd)
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = cmd.Cancel()
		}
	})
	serve.await(serve.stderr, "listening on tcp://")
	return serve, func() {
		check(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
		mentions(t, serve.finish().Stderr, "stopping")
	}
}

// quickStart runs the README's second terminal, with galgo in place of its `go run`.
func quickStart(t *testing.T, sh shell, galgo string) {
	t.Helper()
	if got := finishScript(t, sh, strings.ReplaceAll(readReadme(t).clients, fromCheckout, galgo)); got != "one\ntwo\n" {
		t.Errorf("the quick start printed %q", got)
	}
}

// Variables move the address and the data, and the commands are as written.
func TestTheReadmesQuickStart(t *testing.T) {
	t.Parallel()
	home, checkout := homeWithGo(t)
	ownLoopback(t, home)
	home.Dir, home.Env = checkout, append(home.Env, "GALGO_DATA_DIR="+t.TempDir())
	sh := func(script string) *exec.Cmd { return home.Program("sh", "-e", "-c", script) }
	galgotest.Binary(t)                          // makes a cached pass depend on the source
	finishScript(t, sh, fromCheckout+" version") // compiles it, which may take longer than a broker is given
	_, ctrlC := serveInTerminal(t, sh, readReadme(t).serve)
	quickStart(t, sh, fromCheckout)
	ctrlC()
}

func TestCIRunsTheReadmesTests(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("../.ci/run")
	check(t, err)
	commands := readReadme(t).tests
	if len(commands) == 0 {
		t.Error("the README has no command for the tests")
	}
	mentions(t, string(script), commands...)
}

func TestVersionIsTheBrokers(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{RootPassword: password})
	status, err := connect(t, b).Status(patient(t))
	check(t, err)
	want := fmt.Sprintf("galgo version %s (%s, %s/%s)\n", status.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	for _, spelling := range []string{"version", "--version"} {
		if got := succeeds(t, b.Home.Run("", spelling)); got != want {
			t.Errorf("galgo %s printed %q, want %q", spelling, got, want)
		}
	}
	var fields map[string]string
	check(t, json.Unmarshal([]byte(succeeds(t, b.Home.Run("", "version", "--json"))), &fields))
	if fields["version"] != status.Version || fields["go"] != runtime.Version() || fields["os"] != runtime.GOOS || fields["arch"] != runtime.GOARCH {
		t.Errorf("got %v", fields)
	}
}
