// Package test drives the built galgo binary as its users do.
package test

import (
	"bufio"
	"context"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/client"
	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func TestMain(m *testing.M) { galgotest.Main(m) }

const (
	password = "not a real password"
	anyPort  = "--set=transport.tcp.listen=127.0.0.1:0"
)

// startWithTopic starts a broker and runs `topic create` with args on it.
func startWithTopic(t *testing.T, args ...string) *galgotest.Broker {
	t.Helper()
	b := galgotest.Start(t, galgotest.Options{RootPassword: password})
	succeeds(t, b.Run("", append([]string{"topic", "create"}, args...)...))
	return b
}

func connect(t *testing.T, b *galgotest.Broker) *client.Client {
	t.Helper()
	c, err := client.New(client.Seeds(b.Addr), client.Credentials(galgotest.RootUser, password), client.RetryTimeout(galgotest.Patience))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// patient returns a context that ends only if something hangs.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), galgotest.Patience)
	t.Cleanup(cancel)
	return ctx
}

// succeeds returns standard output.
func succeeds(t *testing.T, result galgotest.Result, onStderr ...string) string {
	t.Helper()
	if result.ExitCode != 0 {
		t.Fatalf("exit status %d: %s", result.ExitCode, result.Stderr)
	}
	mentions(t, result.Stderr, onStderr...)
	return result.Stdout
}

// failsInOneLine also requires that nothing went to standard output.
func failsInOneLine(t *testing.T, result galgotest.Result, exitCode int, onStderr ...string) {
	t.Helper()
	if result.ExitCode != exitCode || result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 {
		t.Errorf("want exit status %d and one line on stderr, got %+v", exitCode, result)
	}
	mentions(t, result.Stderr, onStderr...)
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// running is a command that a test talks to while it runs.
type running struct {
	*exec.Cmd
	t              *testing.T
	stdin          io.WriteCloser
	stdoutPipe     io.Closer
	stdout, stderr *bufio.Reader
}

func start(t *testing.T, cmd *exec.Cmd) *running {
	t.Helper()
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	watchdog := time.AfterFunc(galgotest.Patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		watchdog.Stop()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return &running{cmd, t, stdin, stdout, bufio.NewReader(stdout), bufio.NewReader(stderr)}
}

// await reads from until a line holds marker, and returns what follows it there.
func (r *running) await(from *bufio.Reader, marker string) string {
	r.t.Helper()
	for seen := ""; ; {
		line, err := from.ReadString('\n')
		if _, rest, found := strings.Cut(line, marker); found {
			return strings.TrimSuffix(rest, "\n")
		}
		if seen += line; err != nil {
			r.t.Fatalf("%s ended without printing %q:\n%s", r.Cmd, marker, seen)
		}
	}
}

// finish waits for the end, and returns the output that has not been read.
func (r *running) finish() galgotest.Result {
	stdout, _ := io.ReadAll(r.stdout)
	stderr, _ := io.ReadAll(r.stderr)
	_ = r.Wait()
	return galgotest.Result{Stdout: string(stdout), Stderr: string(stderr), ExitCode: r.ProcessState.ExitCode()}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
