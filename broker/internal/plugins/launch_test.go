package plugins_test

import (
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/broker/internal/plugins"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/module"
)

// privateTemp returns where the sockets' directories will be.
func privateTemp(t *testing.T) string {
	t.TempDir()                                     // so that later ones are elsewhere
	dir, err := os.MkdirTemp("/tmp", "galgo-test-") //nolint:usetesting // a socket's path must be short
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	t.Setenv("TMPDIR", dir)
	return dir
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestABadProgramGetsOneClearError(t *testing.T) {
	temp, dir := privateTemp(t), t.TempDir()
	file := func(name, text string, mode os.FileMode) string {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), mode))
		return filepath.Join(dir, name)
	}
	ran := filepath.Join(dir, "ran")
	for want, program := range map[string]config.Plugin{
		"does not exist":                      {Command: filepath.Join(dir, "missing")},
		"is not on the PATH":                  {Command: "galgo-no-such-plugin"},
		"is a directory":                      {Command: dir},
		"is not executable":                   {Command: file("plain", "#!/bin/sh\n", 0o600)},
		"is not a program for this system":    {Command: file("text", "some notes\n", 0o700)},
		"needs an interpreter":                {Command: file("foreign", "#!"+dir+"/python\n", 0o700)},
		"was not run: its sha256 is":          {Command: script(t, "touch "+ran), SHA256: strings.Repeat("0", 64)},
		"speaks version 2 of the plugin":      {Command: script(t, "echo '1|2|unix|x|grpc'; sleep 600")},
		`first line of output is "Usage: ls"`: {Command: script(t, "echo 'Usage: ls'; sleep 600")},
		`status 3, after writing "no module"`: {Command: script(t, "echo no module >&2; exit 3")},
		"exit status 0; is it a Galgo plugin": {Command: script(t, "cat")},
		"must listen on a Unix socket":        {Command: script(t, "echo '1|1|tcp|127.0.0.1:0|grpc'; sleep 600")},
		"could not ask":                       {Command: script(t, `echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/none|grpc"`)},
		`its block is auth "moody"`:           {Command: ownProgram(t), Args: []string{"as-plugin"}},
	} {
		_, err := broker.New(config.Config{Modules: []config.Module{{Kind: module.KindTransport, Name: "odd", Plugin: &program}}}, auth.Builtin())
		if wantWords(t, err, "transport.odd: ", program.Command, want); strings.Contains(err.Error(), "\n") {
			t.Errorf("the error has several lines: %v", err)
		}
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("the program with the wrong checksum was run")
	}
	wantEmpty(t, temp)
}

func TestAHangingHandshakeIsCutShort(t *testing.T) {
	plugins.SetLimits(t, func(l *plugins.Limits) { l.Handshake = 100 * time.Millisecond })
	_, err := broker.InspectPlugin(config.Module{Kind: module.KindAuth, Name: "slow", Plugin: &config.Plugin{Command: script(t, "sleep 600")}})
	wantWords(t, err, "did not shake hands within 100ms")
}

func TestThePinIsCheckedAtEachStart(t *testing.T) {
	block := moodyBlock(t, nil)
	block.Plugin.Command = script(t, "exec "+ownProgram(t)+" as-plugin")
	text, err := os.ReadFile(block.Plugin.Command)
	must(t, err)
	block.Plugin.SHA256 = fmt.Sprintf("%X", sha256.Sum256(text))
	n := start(t, block)

	must(t, os.WriteFile(block.Plugin.Command, append(text, "# changed\n"...), 0o700))
	must(t, syscall.Kill(n.module("auth.moody").Process.PID, syscall.SIGKILL))
	n.awaitLog("was not run: its sha256 is")
	must(t, os.WriteFile(block.Plugin.Command, text, 0o700))
	n.awaitLog("up again")
}

func TestAPluginsSettingsAreCheckedByLine(t *testing.T) {
	load := func(setting string) error {
		file := filepath.Join(t.TempDir(), "galgo.hcl")
		text := fmt.Sprintf("auth \"moody\" {\n  %s\n  plugin {\n    command = %q\n    args = [\"as-plugin\"]\n  }\n}\n", setting, ownProgram(t))
		must(t, os.WriteFile(file, []byte(text), 0o600))
		_, err := config.Load(config.Sources{File: file, Plugins: broker.InspectPlugin}, auth.Builtin())
		return err
	}
	must(t, load(`nap = "1m"`))
	wantWords(t, load(`greetnig = "hi"`), "galgo.hcl:2", `"greeting"`)
	wantWords(t, load(`nap = "2h"`), "galgo.hcl:2", "is too long")

	_, err := broker.New(config.Config{Modules: []config.Module{moodyBlock(t, &moodyConfig{Nap: 2 * time.Hour})}})
	wantWords(t, err, "auth.moody: nap: is too long")
	_, err = broker.New(config.Config{Modules: []config.Module{moodyBlock(t, &auth.BuiltinConfig{})}})
	wantWords(t, err, "root_username: is not a setting")
	_, err = broker.New(config.Config{Modules: []config.Module{moodyBlock(t, nil)}}, moody())
	wantWords(t, err, "two modules are named auth.moody")
}

func TestAForgottenServeIfChildIsNamed(t *testing.T) {
	_, err := broker.New(config.Config{Modules: []config.Module{{Kind: module.KindAuth, Name: "moody", Plugin: &config.Plugin{}}}}, moody())
	wantWords(t, err, "auth.moody", "plugin.ServeIfChild")
}

func TestAPluginRunByHandSaysHowToUseIt(t *testing.T) {
	output, err := exec.Command(ownProgram(t), "as-plugin").CombinedOutput()
	if err == nil || !strings.Contains(string(output), `auth "moody" {`) {
		t.Errorf("got %v and:\n%s", err, output)
	}
}

func TestSocketsArePrivate(t *testing.T) {
	temp := privateTemp(t)
	defer syscall.Umask(syscall.Umask(0))
	start(t, moodyBlock(t, nil))
	sockets, err := filepath.Glob(filepath.Join(temp, "*", "*", "*"))
	if err != nil || len(sockets) != 3 {
		t.Fatalf("the sockets are %v: %v", sockets, err)
	}
	for _, socket := range sockets {
		if dir, err := os.Stat(filepath.Dir(filepath.Dir(socket))); err != nil || dir.Mode().Perm() != 0o700 {
			t.Errorf("%s is in %v: %v", socket, dir, err)
		}
	}
}

func TestOnlyAbandonedSocketsAreSwept(t *testing.T) {
	temp := privateTemp(t)
	start(t, moodyBlock(t, nil))
	abandoned, foreign := filepath.Join(temp, "galgo-plugin-1"), filepath.Join(temp, "galgo-plugin-source")
	for _, dir := range []string{abandoned, foreign} {
		must(t, os.MkdirAll(filepath.Join(dir, "d"), 0o700))
	}
	must(t, os.WriteFile(filepath.Join(foreign, "d", "host"), nil, 0o600))
	socket, err := net.Listen("unix", filepath.Join(abandoned, "d", "host"))
	must(t, err)
	defer socket.Close()

	plugins.Sweep(temp)
	left, err := os.ReadDir(temp)
	if _, gone := os.Stat(abandoned); gone == nil || err != nil || len(left) != 2 {
		t.Errorf("want the running plugin's and the foreign directory, got %v, %v", left, err)
	}
}
