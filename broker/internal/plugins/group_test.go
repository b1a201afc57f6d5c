package plugins_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

func brokerWith(command, dataDir string) (*broker.Broker, error) {
	wrapped := config.Module{Kind: module.KindAuth, Name: "moody", Plugin: &config.Plugin{Command: command}}
	b, err := broker.New(config.Config{DataDir: dataDir, LogLevel: "error", Modules: []config.Module{wrapped}})
	if err == nil {
		err = b.Start(context.Background())
	}
	return b, err
}

func serveUntilKilled(command, dataDir string) {
	_, err := brokerWith(command, dataDir)
	fmt.Println(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// wrapper returns a script that runs the plugin beside a process that ignores
// signals, and a function that waits until all that it started have ended.
func wrapper(t *testing.T, redirection string) (command string, awaitEnd func()) {
	path := filepath.Join(t.TempDir(), "alive")
	must(t, syscall.Mkfifo(path, 0o600))
	alive, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	must(t, err)
	must(t, syscall.SetNonblock(alive, false))
	command = script(t, fmt.Sprintf("exec 4>%s\ntrap '' TERM HUP\nsleep 100 &\n%s as-plugin %s", path, ownProgram(t), redirection))
	return command, func() {
		ended := make(chan error, 1)
		go func() {
			file := os.NewFile(uintptr(alive), path)
			defer file.Close()
			_, err := io.Copy(io.Discard, file)
			ended <- err
		}()
		select {
		case err := <-ended:
			must(t, err)
		case <-time.After(patience):
			t.Fatal("a process of the plugin's group is still running")
		}
	}
}

func TestStopEndsAWrappersWholeGroup(t *testing.T) {
	temp := privateTemp(t)
	command, awaitEnd := wrapper(t, "")
	b, err := brokerWith(command, t.TempDir())
	must(t, err)
	must(t, b.Stop(t.Context()))
	awaitEnd()
	wantEmpty(t, temp)
}

func TestAKilledBrokerLeavesNoOrphan(t *testing.T) {
	privateTemp(t)
	redirection := ""
	if runtime.GOOS == "linux" {
		redirection = "3<&-" // even of a plugin that does not watch its lifeline
	}
	command, awaitEnd := wrapper(t, redirection)
	cmd := exec.CommandContext(t.Context(), ownProgram(t), command, t.TempDir(), "as-broker")
	_, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "<nil>\n" {
		t.Errorf("starting the broker: %s", line)
	}
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	awaitEnd()
}
