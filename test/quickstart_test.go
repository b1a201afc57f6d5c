package test

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// The ports are all that differs from a user's first start. Variables move them,
// as those cannot add a transport.
func TestQuickStartFromAnotherDirectory(t *testing.T) {
	t.Parallel()
	home := galgotest.NewHome(t)
	cmd := home.Command("serve")
	for _, transport := range []string{"TCP", "QUIC", "WS", "HTTP"} {
		cmd.Env = append(cmd.Env, "GALGO_TRANSPORT_"+transport+"_LISTEN=127.0.0.1:0")
	}
	serve := start(t, cmd)
	home.Env = append(home.Env, "GALGO_ADDR="+serve.await(serve.stderr, "listening on tcp://"))
	userDir := home.Dir
	home.Dir = t.TempDir()

	succeeds(t, home.Run("", "topic", "create", "demo/greetings"), "created demo/greetings with 1 partition")
	if out := succeeds(t, home.Run("hello\nworld\n", "produce", "demo/greetings"), "sent 2 messages"); out != "" {
		t.Errorf("produce printed %q as data", out)
	}
	if out := succeeds(t, home.Run("", "consume", "demo/greetings")); out != "hello\nworld\n" {
		t.Errorf("consumed %q", out)
	}
	mentions(t, succeeds(t, home.Run("", "status")), "galgo-data", "transport.tcp", "listening on tcp://127.0.0.1:",
		"quic://127.0.0.1:", "ws://127.0.0.1:", "http://127.0.0.1:")

	pointers := filepath.Join(userDir, ".state", "galgo", "brokers", "*")
	if found, _ := filepath.Glob(pointers); len(found) != 3 {
		t.Errorf("a running broker has the pointers %q", found)
	}
	check(t, serve.Process.Signal(os.Interrupt))
	succeeds(t, serve.finish())
	if found, _ := filepath.Glob(pointers); len(found) != 0 {
		t.Errorf("a stopped broker left %q", found)
	}
	failsInOneLine(t, home.Run("", "status"), 3, "galgo serve", "GALGO_ADDR")
}

func TestGeneratedPasswordWithAnUnwritableHome(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{Env: []string{"XDG_STATE_HOME=", "HOME=" + pathUnderAFile(t)}})
	mentions(t, b.Log(), "GALGO_DATA_DIR=")
	failsInOneLine(t, b.Run("", "status"), 4, "GALGO_PASSWORD")
	b.Home.Env = append(b.Home.Env, "GALGO_DATA_DIR="+b.DataDir)
	succeeds(t, b.Run("", "status"))
}

func TestGeneratedPasswordOutlivesAKill(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{})
	b.Stop(syscall.SIGKILL)
	failsInOneLine(t, b.Run("", "status"), 3, "galgo serve")
	b.Restart()
	succeeds(t, b.Run("", "status"))
	failsInOneLine(t, b.Run("", "status", "--password", "wrong"), 4, "refused", "GALGO_PASSWORD")
}

func TestGoSourceComesBackLineForLine(t *testing.T) {
	t.Parallel()
	goroot, err := exec.Command("go", "env", "GOROOT").Output()
	check(t, err)
	var source strings.Builder
	src := os.DirFS(filepath.Join(string(bytes.TrimSpace(goroot)), "src"))
	check(t, fs.WalkDir(src, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(path, ".go") {
			return err
		}
		content, err := fs.ReadFile(src, path)
		source.Write(content)
		return err
	}))
	var want strings.Builder
	var sent, empty int
	for line := range strings.Lines(source.String()) {
		if line == "\n" {
			empty++
		} else {
			sent++
			want.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	if sent < 1_000_000 {
		t.Fatalf("found only %d lines of Go", sent)
	}

	b := galgotest.Start(t, galgotest.Options{})
	succeeds(t, b.Run("", "topic", "create", "go/source"))
	succeeds(t, b.Run(source.String(), "produce", "--raw", "go/source"),
		"sent "+strconv.Itoa(sent)+" messages", "skipped "+strconv.Itoa(empty)+" empty lines")
	if got := succeeds(t, b.Run("", "consume", "go/source")); got != want.String() {
		same := 0
		for same < min(len(got), want.Len()) && got[same] == want.String()[same] {
			same++
		}
		t.Errorf("got %d bytes for %d, and from byte %d %.80q for %.80q", len(got), want.Len(), same, got[same:], want.String()[same:])
	}
}
