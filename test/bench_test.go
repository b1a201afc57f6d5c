package test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// These check that the benchmark works, and set no target for its figures.

// hasRow wants five figures, of which the rate and the p50 are above zero.
func hasRow(t *testing.T, report, operation, server string, times int) {
	t.Helper()
	rows := regexp.MustCompile(`(?m)^ *`+operation+` +`+server+`((?: +[\d.]+){5})$`).FindAllStringSubmatch(report, -1)
	if len(rows) != times {
		t.Errorf("want %d rows for %s %s in:\n%s", times, operation, server, report)
	}
	for _, row := range rows {
		var rate, megabytes, p50, p99, p999 float64
		_, err := fmt.Sscan(row[1], &rate, &megabytes, &p50, &p99, &p999)
		if isRatio := strings.Contains(server, "/"); err != nil || !isRatio && (rate <= 0 || p50 <= 0 || p99 < p50 || p999 < p99) {
			t.Errorf("senseless figures: %s", row[0])
		}
	}
}

func isEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); len(left) > 0 || err != nil {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestBenchAgainstTheFloor(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	report := succeeds(t, galgotest.NewHome(t).Run("", "bench", "--floor", "--rounds", "1", "--volume", "5MB", "--duration", "50ms", "--dir", dir))
	mentions(t, report, "MB resident when idle", "1000 x 1000 B, 1 client, replicated", "1 x 100 B, 1 client, replicated")
	if runtime.GOOS == "linux" && runtime.NumCPU() > 1 {
		mentions(t, report, "servers on CPUs")
	}
	for _, server := range []string{"galgo", "floor", "galgo/floor"} {
		hasRow(t, report, "write", server, 2)
		hasRow(t, report, "read", server, 2)
	}
	isEmpty(t, dir)
}

func TestBenchAgainstAnAddress(t *testing.T) {
	t.Parallel()
	b := startWithTopic(t, "mine/kept")
	report := succeeds(t, b.Run("", "bench", "--addr", b.Addr, "--rounds", "2", "--volume", "64KiB",
		"--batch", "10", "--size", "50", "--clients", "3", "--durability", "persisted"))
	mentions(t, report, "at "+b.Addr, "10 x 50 B, 3 clients, persisted")
	hasRow(t, report, "write", "galgo", 1)
	hasRow(t, report, "read", "galgo", 1)
	if streams, err := connect(t, b).Streams(patient(t)); len(streams) != 1 || streams[0].Name != "mine" {
		t.Errorf("the broker has the streams %+v, %v", streams, err)
	}
}

func TestBenchOverEachTransport(t *testing.T) {
	t.Parallel()
	home := galgotest.NewHome(t)
	report := succeeds(t, home.Run("", "bench", "--transport", "all", "--batch", "100", "--rounds", "1", "--volume", "1MB"))
	for _, server := range []string{"tcp", "tls", "quic", "ws", "wss", "http", "ws/tcp", "quic/tcp"} {
		hasRow(t, report, "write", server, 1)
		hasRow(t, report, "read", server, 1)
	}
	failsInOneLine(t, home.Run("", "bench", "--transport", "pigeon"), 2, "tcp, tls, quic, ws, wss")
}

func TestBenchOfPlugins(t *testing.T) {
	t.Parallel()
	report := succeeds(t, galgotest.NewHome(t).Run("", "bench", "--transport", "ws,tcp", "--plugin", "--batch", "100", "--rounds", "1", "--volume", "1MB"))
	for _, server := range []string{"tcp-plugin/tcp", "ws-plugin/ws", "ws-plugin/tcp"} {
		hasRow(t, report, "write", server, 1)
		hasRow(t, report, "read", server, 1)
	}
}

func TestInterruptedBenchLeavesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	bench := start(t, galgotest.NewHome(t).Command("bench", "--floor", "--batch", "1", "--volume", "100kB", "--rounds", "1000", "--dir", dir))
	bench.await(bench.stderr, "warm-up")
	children := childrenOf(bench.Process.Pid)
	if runtime.GOOS == "linux" && len(children) != 2 {
		t.Errorf("the benchmark has the children %v, not a broker and a floor", children)
	}
	check(t, bench.Process.Signal(syscall.SIGTERM))
	if result := bench.finish(); result.ExitCode != 1 || !strings.HasSuffix(result.Stderr, "galgo: interrupted\n") {
		t.Errorf("got %+v", result)
	}
	for _, pid := range children {
		if _, err := os.Stat("/proc/" + pid); err == nil {
			t.Errorf("process %s is still there", pid)
		}
	}
	isEmpty(t, dir)
}

// childrenOf finds none where there is no /proc.
func childrenOf(parent int) (pids []string) {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		status, _ := os.ReadFile("/proc/" + process.Name() + "/status")
		if strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(parent)+"\n") {
			pids = append(pids, process.Name())
		}
	}
	return pids
}
