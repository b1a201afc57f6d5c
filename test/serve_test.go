package test

import (
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

func pathUnderAFile(t *testing.T) string {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o600))
	return filepath.Join(file, "under")
}

func TestSignalsStopCleanly(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			b := startWithTopic(t, "s/t", "--durability", "replicated")
			succeeds(t, b.Run("before\n", "produce", "s/t"))
			follower := start(t, b.Command("consume", "s/t", "--follow"))
			follower.await(follower.stdout, "before")

			if code := b.Stop(signal); code != 0 {
				t.Fatalf("exit status %d", code)
			}
			b.Restart()
			succeeds(t, b.Run("after\n", "produce", "s/t"))
			if out := succeeds(t, b.Run("", "consume", "s/t")); out != "before\nafter\n" {
				t.Errorf("consumed %q", out)
			}
			if line, err := follower.stdout.ReadString('\n'); line != "after\n" {
				t.Errorf("across the restart, the follower printed %q, %v", line, err)
			}
			check(t, follower.Process.Signal(signal))
			succeeds(t, follower.finish())
		})
	}
}

func TestPortInUse(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	result := galgotest.NewHome(t).Run("", "serve", "--set", "log_level=warn", "--set", "transport.tcp.listen="+taken.Addr().String())
	failsInOneLine(t, result, 1, taken.Addr().String(), "in use")
}

func TestLockedDataDirectory(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{})
	failsInOneLine(t, b.Home.Run("", "serve", anyPort, "--data-dir", b.DataDir), 1, b.DataDir, "another")
	succeeds(t, b.Run("", "status"))
}

func TestImpossibleDataDirectory(t *testing.T) {
	t.Parallel()
	dir := pathUnderAFile(t)
	failsInOneLine(t, galgotest.NewHome(t).Run("", "serve", anyPort, "--data-dir", dir), 1, dir, "--data-dir")
}

func TestUnwritableDataDirectory(t *testing.T) {
	t.Parallel()
	readOnly := t.TempDir()
	check(t, os.Chmod(filepath.Dir(readOnly), 0o755))
	check(t, os.Chmod(readOnly, 0o555))
	for _, dir := range []string{readOnly, filepath.Join(readOnly, "new")} {
		result := galgotest.NewHome(t).RunUnprivileged("", "serve", anyPort, "--data-dir", dir)
		failsInOneLine(t, result, 1, dir, "permission denied", "--data-dir")
	}
}

func TestNewerDataDirectory(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "s/t")
	succeeds(t, b.Run("kept\n", "produce", "s/t"))
	b.Stop(syscall.SIGTERM)
	path := filepath.Join(b.DataDir, "FORMAT")
	format, err := os.ReadFile(path)
	check(t, err)
	mentions(t, string(format), "galgo data format 1")

	check(t, os.WriteFile(path, []byte("galgo data format 99\n"), 0o600))
	failsInOneLine(t, b.Home.Run("", "serve", anyPort, "--data-dir", b.DataDir), 1, b.DataDir, "99", "newer")

	check(t, os.WriteFile(path, format, 0o600))
	b.Restart()
	if out := succeeds(t, b.Run("", "consume", "s/t")); out != "kept\n" {
		t.Errorf("after the refusal, consumed %q", out)
	}
}

func TestConfigMistake(t *testing.T) {
	t.Parallel()
	home := galgotest.NewHome(t)
	check(t, os.WriteFile(filepath.Join(home.Dir, "galgo.hcl"), []byte("kernel {\n  shrads = 2\n}\n"), 0o600))
	failsInOneLine(t, home.Run("", "validate", "galgo.hcl"), 1, "galgo.hcl:2:3", "shrads", "shards")
	failsInOneLine(t, home.Run("", "serve", anyPort, "--config", "galgo.hcl"), 1, "galgo.hcl:2:3", "shards")
	failsInOneLine(t, home.Run("", "validate", "absent.hcl"), 1, "absent.hcl")
}

func TestModuleSettingsAreAValidConfig(t *testing.T) {
	t.Parallel()
	home := galgotest.NewHome(t)
	mentions(t, succeeds(t, home.Run("", "modules")), "transport.tcp", "auth.builtin")
	file := succeeds(t, home.Run("", "modules", "transport.tcp")) + succeeds(t, home.Run("", "modules", "builtin"))
	mentions(t, file, "listen", "root_password")
	check(t, os.WriteFile(filepath.Join(home.Dir, "galgo.hcl"), []byte(file), 0o600))
	succeeds(t, home.Run("", "validate", "galgo.hcl"), "valid")
	if _, err := os.Stat(filepath.Join(home.Dir, "galgo-data")); err == nil {
		t.Error("validate made a data directory")
	}
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "galgo.hcl")
	check(t, os.WriteFile(file, []byte("data_dir = \"from-file\"\nkernel { shards = 2 }\n"), 0o600))
	b := galgotest.Start(t, galgotest.Options{
		Args: []string{"--config", file},
		Env:  []string{"GALGO_DATA_DIR=from-variable", "GALGO_KERNEL_SHARDS=3"},
	})
	mentions(t, succeeds(t, b.Run("", "status", "--json")), `"shards": 3`, `"data_dir": "`+b.DataDir+`"`)
}
