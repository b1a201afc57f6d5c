package cli

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
)

// shell runs command lines in this process, against a broker that the variables name.
type shell struct {
	*brokertest.Broker
	t          *testing.T
	input      string
	atTerminal bool
}

func newShell(t *testing.T, setUp ...string) shell {
	s := shell{Broker: brokertest.Start(t), t: t}
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "GALGO_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("GALGO_ADDR", s.Addr())
	t.Setenv("GALGO_PASSWORD", brokertest.Password)
	for _, line := range setUp {
		s.ok(line)
	}
	return s
}

func (s shell) piping(input string) shell {
	s.input = input
	return s
}

// typing puts all three standard streams on a terminal.
func (s shell) typing(input string) shell {
	s.input, s.atTerminal = input, true
	return s
}

type stream struct {
	io.Reader
	io.Writer
	terminal bool
}

func (s stream) IsTerminal() bool { return s.terminal }

// exits runs the words of line, and then more. It expects a status, and returns what was printed.
func (s shell) exits(status int, line string, more ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, log strings.Builder
	root := rootCommand(nil)
	root.SetIn(stream{Reader: strings.NewReader(s.input), terminal: s.atTerminal})
	root.SetOut(stream{Writer: &out, terminal: s.atTerminal})
	root.SetErr(stream{Writer: &log, terminal: s.atTerminal})
	if got := kit.Execute(root, append(strings.Fields(line), more...)); got != status {
		s.t.Fatalf("galgo %s %q: exit status %d, not %d:\n%s%s", line, more, got, status, &out, &log)
	}
	return out.String(), log.String()
}

func (s shell) ok(line string, more ...string) string {
	s.t.Helper()
	stdout, _ := s.exits(0, line, more...)
	return stdout
}

// says expects a status, and remarks on standard error.
func (s shell) says(status int, line string, remarks ...string) {
	s.t.Helper()
	_, stderr := s.exits(status, line)
	for _, remark := range remarks {
		if !strings.Contains(stderr, remark) {
			s.t.Errorf("galgo %s: %q is missing from:\n%s", line, remark, stderr)
		}
	}
}

func (s shell) prints(line, want string, more ...string) {
	s.t.Helper()
	if got := s.ok(line, more...); got != want {
		s.t.Errorf("galgo %s %q: got %q, want %q", line, more, got, want)
	}
}

// shows expects rows that start with these cells, and with "!" first, none that does.
func (s shell) shows(line string, rows ...string) {
	s.t.Helper()
	stdout, table := s.ok(line), "\n"
	for row := range strings.Lines(stdout) {
		table += strings.Join(strings.Fields(row), " ") + " \n"
	}
	for _, row := range rows {
		if cells, absent := strings.CutPrefix(row, "!"); strings.Contains(table, "\n"+cells+" ") == absent {
			s.t.Errorf("galgo %s: expected %q of:\n%s", line, row, stdout)
		}
	}
}

func decoded[T any](s shell, line string) (value T) {
	s.t.Helper()
	check(s.t, json.Unmarshal([]byte(s.ok(line+" --json")), &value))
	return value
}

func (s shell) file(name, content string) string {
	path := filepath.Join(s.t.TempDir(), name)
	check(s.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
