package plugins_test

import (
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/broker/internal/plugins"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/peer"
	"github.com/galgo-mq/galgo/plugins/tiering"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

func (n *node) wantLogin(username, password string, want wire.Status) {
	n.t.Helper()
	if got := peer.Dial(n.t, n.Dial, wire.V012).TryLogin(username, password).Outcome; got != want {
		n.t.Fatalf("the login of %s got status %d, want %d", username, got, want)
	}
}

func TestLogsMetricsAndEnvironment(t *testing.T) {
	t.Setenv("BROKER_SECRET", "leak")
	block := moodyBlock(t, nil)
	block.Plugin.Env = map[string]module.Secret{"GIVEN": "yes"}
	n := start(t, block)
	n.awaitLog(`[WARN]  auth.moody: hello: given=yes leaked="" nap=1s`)
	n.awaitLog("[INFO]  auth.moody: a plain line")
	n.awaitLog("[INFO]  auth.moody: 7")

	n.wantLogin("guest", "any", wire.StatusOK)
	must(t, syscall.Kill(n.module("auth.moody").Process.PID, syscall.SIGKILL))
	n.awaitLog("up again")
	n.wantLogin("guest", "any", wire.StatusOK)
	for name, want := range map[string]float64{"logins_total": 2, "plugin_restarts_total": 1} {
		if got := n.Status().Metrics["galgo_auth_"+name+`{module="auth.moody"}`]; got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

func TestLoginsFailClosedAfterACrashMidCall(t *testing.T) {
	plugins.SetLimits(t, func(l *plugins.Limits) { l.MinPause, l.MaxPause = 10*time.Millisecond, 40*time.Millisecond })
	spoiler := filepath.Join(t.TempDir(), "spoiler")
	n := start(t, moodyBlock(t, &moodyConfig{Spoiler: spoiler}))
	n.wantLogin("wrong", "any", wire.StatusInvalidCredentials)
	root := peer.Dial(t, n.Dial, wire.V012).Login(brokertest.Username, brokertest.Password)

	must(t, os.WriteFile(spoiler, nil, 0o600))
	n.wantLogin("crash", "any", wire.StatusNotAccepted)
	if line := n.awaitLog("the module is down"); !strings.Contains(line, "panic: as asked") || !strings.Contains(line, "pause=10ms") {
		t.Errorf("the crash was logged as %s", line)
	}
	for _, pause := range []string{"20ms", "40ms", "40ms"} {
		n.awaitLog("error=spoiled pause=" + pause)
	}
	// The next module knows root, and is not asked.
	n.wantLogin(brokertest.Username, brokertest.Password, wire.StatusNotAccepted)
	root.Expect(wire.StatusOK, wire.CommandPing, nil)
	if down := n.module("auth.moody"); down.Problem != "spoiled" || down.Process.State != "restarting" || down.Process.PID != 0 {
		t.Errorf("while it is down, its status is %+v, %+v", down, down.Process)
	}

	must(t, os.Remove(spoiler))
	n.awaitLog("up again")
	n.wantLogin(brokertest.Username, brokertest.Password, wire.StatusOK)
	if up := n.module("auth.moody"); up.Problem != "" || up.Process.State != "running" || up.Process.Restarts < 4 {
		t.Errorf("once it is back, its status is %+v, %+v", up, up.Process)
	}
}

func TestARestartThatHangsAtItsHandshakeIsTriedAgain(t *testing.T) {
	plugins.SetLimits(t, func(l *plugins.Limits) { l.MinPause, l.Handshake = 10*time.Millisecond, 4*time.Second })
	spoiler := filepath.Join(t.TempDir(), "spoiler")
	block := moodyBlock(t, nil)
	block.Plugin = &config.Plugin{Command: script(t, "[ -e "+spoiler+" ] && rm "+spoiler+" && sleep 600\nexec "+ownProgram(t)+" as-plugin")}
	n := start(t, block)

	must(t, os.WriteFile(spoiler, nil, 0o600))
	must(t, syscall.Kill(n.module("auth.moody").Process.PID, syscall.SIGKILL))
	n.awaitLog("pause=10ms")
	n.wantLogin(brokertest.Username, brokertest.Password, wire.StatusNotAccepted)
	if line := n.awaitLog("did not shake hands within 4s"); !strings.Contains(line, "pause=20ms") {
		t.Errorf("the hang was logged as %s", line)
	}
	n.awaitLog("up again")
	n.wantLogin(brokertest.Username, brokertest.Password, wire.StatusOK)
}

func TestAHangingCallHasADeadline(t *testing.T) {
	plugins.SetLimits(t, func(l *plugins.Limits) { l.Call = 50 * time.Millisecond })
	n := start(t, moodyBlock(t, nil))
	n.wantLogin("hang", "any", wire.StatusNotAccepted)
	n.awaitLog("gave no answer")
}

func TestAPluginOutlastsASignalToReload(t *testing.T) {
	n := start(t, moodyBlock(t, nil))
	must(t, syscall.Kill(n.module("auth.moody").Process.PID, syscall.SIGHUP))
	for range 10 {
		n.wantLogin("guest", "any", wire.StatusOK)
	}
	if restarts := n.module("auth.moody").Process.Restarts; restarts != 0 {
		t.Errorf("it was restarted %d times", restarts)
	}
}

func TestAFrozenPluginIsReplaced(t *testing.T) {
	plugins.SetLimits(t, func(l *plugins.Limits) { l.PingPause, l.Ping = 10*time.Millisecond, time.Second })
	n := start(t, moodyBlock(t, nil))
	frozen := n.module("auth.moody").Process.PID
	must(t, syscall.Kill(frozen, syscall.SIGSTOP))
	n.awaitLog("was killed for not answering within 1s")
	n.awaitLog("up again")
	if err := syscall.Kill(frozen, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the frozen process is still there: %v", err)
	}
}

func TestLoginsFailClosedWhileAPluginIsFrozen(t *testing.T) {
	plugins.SetLimits(t, func(l *plugins.Limits) { l.Call = 50 * time.Millisecond })
	n := start(t, moodyBlock(t, nil))
	pid := n.module("auth.moody").Process.PID
	must(t, syscall.Kill(pid, syscall.SIGSTOP))
	defer func() { must(t, syscall.Kill(pid, syscall.SIGCONT)) }()
	var stopped syscall.WaitStatus
	_, err := syscall.Wait4(pid, &stopped, syscall.WUNTRACED, nil)
	must(t, err)
	// The next module knows root, and is not asked.
	n.wantLogin(brokertest.Username, brokertest.Password, wire.StatusNotAccepted)
}

func TestAFailedFirstStartFailsTheBrokers(t *testing.T) {
	temp := privateTemp(t)
	b, err := broker.New(config.Config{DataDir: t.TempDir(), LogLevel: "error", Modules: []config.Module{moodyBlock(t, &moodyConfig{Spoiler: temp})}})
	must(t, err)
	wantWords(t, b.Start(t.Context()), "auth.moody: spoiled")
	wantEmpty(t, temp)
}

func TestAHangingStopEndsInAKill(t *testing.T) {
	plugins.SetLimits(t, func(l *plugins.Limits) { l.Hurry = 10 * time.Millisecond })
	b, err := broker.New(config.Config{DataDir: t.TempDir(), LogLevel: "error", Modules: []config.Module{moodyBlock(t, &moodyConfig{Stubborn: true})}})
	must(t, err)
	must(t, b.Start(t.Context()))
	pid := b.Status().Modules[0].Process.PID
	over, cancel := context.WithCancel(t.Context())
	cancel()
	wantWords(t, b.Stop(over), "did not stop in time, and was killed")
	if err := syscall.Kill(pid, 0); !errors.Is(err, syscall.ESRCH) {
		t.Errorf("the process is still there: %v", err)
	}
}

func TestAStoreThatIsDownReturnsErrors(t *testing.T) {
	plugins.SetLimits(t, func(l *plugins.Limits) { l.MinPause = time.Hour })
	b, err := brokertest.Launch(t, brokertest.InChild(t, tiering.Dir()), &tiering.DirConfig{Path: t.TempDir()})
	must(t, err)
	defer func() { must(t, b.Stop(t.Context())) }()
	const size = 16 << 20
	must(t, b.Store.Put(t.Context(), "whole", strings.NewReader(strings.Repeat("x", size)), size))
	body, err := b.Store.Get(t.Context(), "whole", 0, size)
	must(t, err)
	defer body.Close()

	must(t, syscall.Kill(b.Store.(interface{ Process() *wire.ProcessStatus }).Process().PID, syscall.SIGKILL))
	if read, err := io.Copy(io.Discard, body); err == nil {
		t.Errorf("a download that was cut off ended well, after %d bytes", read)
	}
	_, getErr := b.Store.Get(t.Context(), "whole", 0, 1)
	_, listErr := b.Store.List(t.Context(), "", "", 1)
	for _, err := range []error{getErr, listErr, b.Store.Delete(t.Context(), "whole"), b.Store.Put(t.Context(), "new", strings.NewReader("x"), 1)} {
		if err == nil || errors.Is(err, module.ErrNoObject) {
			t.Errorf("a store that is down answered %v", err)
		}
	}
}

var restarts = flag.Int("restarts", 40, "how often TestRestartsLeakNothing kills its plugin")

func TestRestartsLeakNothing(t *testing.T) {
	plugins.SetLimits(t, func(l *plugins.Limits) { l.MinPause, l.MaxPause = 0, 0 })
	temp := privateTemp(t)
	n := start(t, tcpInChild, brokertest.WithModules(tcp.Factory()))
	descriptors := func() int {
		open, err := os.ReadDir("/dev/fd")
		must(t, err)
		return len(open)
	}
	descriptorsBefore, goroutinesBefore := descriptors(), runtime.NumGoroutine()
	for range *restarts {
		conn := n.connect()
		must(t, syscall.Kill(n.module("transport.tcp").Process.PID, syscall.SIGKILL))
		_, err := io.Copy(io.Discard, conn) // its clients go with it
		must(t, errors.Join(err, conn.Close()))
		n.awaitLog("the module is down")
		n.awaitLog("up again")
	}

	const slack = 10 // for what is just ending or beginning
	if now := descriptors(); now > descriptorsBefore+slack {
		t.Errorf("descriptors grew from %d to %d", descriptorsBefore, now)
	}
	if now := runtime.NumGoroutine(); now > goroutinesBefore+slack {
		t.Errorf("goroutines grew from %d to %d", goroutinesBefore, now)
	}
	if dirs, err := os.ReadDir(temp); err != nil || len(dirs) != 1 {
		t.Errorf("there are %d directories of sockets: %v", len(dirs), err)
	}
	if status := n.module("transport.tcp"); len(status.Listening) != 1 || status.Process.Restarts != *restarts || n.Status().Connections != 0 {
		t.Errorf("its status is %+v, %+v", status, status.Process)
	}
}
