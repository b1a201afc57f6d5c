package test

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func resetPassword(b *galgotest.Broker, stdin string, flags ...string) galgotest.Result {
	return b.Home.Run(stdin, append([]string{"data", "reset-root-password", "--data-dir", b.DataDir}, flags...)...)
}

func credentialsOf(b *galgotest.Broker) string {
	return filepath.Join(b.DataDir, "modules", "auth.builtin", "root-credentials.json")
}

func TestResetToAGeneratedPassword(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{RootPassword: password, Args: []string{"--set", "auth.builtin.root_username=admin"}})
	succeeds(t, b.Run("", "topic", "create", "s/t", "--user", "admin"))
	succeeds(t, b.Run("kept\n", "produce", "s/t", "--user", "admin"))
	b.Kill()

	// Were it to listen, it would find the port taken.
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	succeeds(t, resetPassword(b, "", "--set", "transport.tcp.listen="+taken.Addr().String()), `"admin"`, credentialsOf(b))
	info, err := os.Stat(credentialsOf(b))
	check(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the password's file has the mode %v", info.Mode())
	}

	b.Options = galgotest.Options{}
	b.Restart()
	consumes(t, b, "", "kept")
	failsInOneLine(t, b.Run("", "status", "--user", "admin", "--password", password), 4, "refused")
}

func TestResetToAGivenPassword(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{})
	b.Stop(syscall.SIGTERM)
	succeeds(t, resetPassword(b, "\ufefffrom a pipe\r\n", "--password-stdin"), "that you gave")
	if _, err := os.Stat(credentialsOf(b)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the old password's file is still there: %v", err)
	}
	b.Restart()
	succeeds(t, b.Run("", "status", "--password", "from a pipe"))

	b.Stop(syscall.SIGTERM)
	env := b.Home.Env
	b.Home.Env = append(b.Home.Env, "GALGO_ROOT_PASSWORD=from a variable")
	failsInOneLine(t, resetPassword(b, "another\n", "--password-stdin"), 1, "would win at the next start")
	succeeds(t, resetPassword(b, ""), "that you gave")
	b.Home.Env = env
	b.Restart()
	succeeds(t, b.Run("", "status", "--password", "from a variable"))
	failsInOneLine(t, b.Run("", "status", "--password", "from a pipe"), 4, "refused")
}

func TestARefusedResetChangesNothing(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{})
	before, err := os.ReadFile(credentialsOf(b))
	check(t, err)
	failsInOneLine(t, resetPassword(b, ""), 1, "stop the broker")
	b.Stop(syscall.SIGTERM)
	failsInOneLine(t, resetPassword(b, "", "--password-stdin"), 1, "no password")
	failsInOneLine(t, resetPassword(b, "ab\n", "--password-stdin"), 1, "3 to 100 bytes")
	if os.Geteuid() == 0 { // only root can give a directory away
		check(t, os.Chown(filepath.Join(b.DataDir, "catalog"), 1234, 1234))
		failsInOneLine(t, resetPassword(b, ""), 1, "belongs to user 1234")
	}
	if after, err := os.ReadFile(credentialsOf(b)); string(after) != string(before) {
		t.Errorf("the generated password changed: %v", err)
	}
	b.Restart()
	succeeds(t, b.Run("", "status"))

	failsInOneLine(t, b.Home.Run("", "data", "reset-root-password"), 1, "galgo-data is not a data directory")
	if _, err := os.Stat(filepath.Join(b.Home.Dir, "galgo-data")); err == nil {
		t.Error("it made a data directory")
	}
}
