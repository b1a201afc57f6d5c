package galgotest

import (
	"cmp"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

// RootUser is the name of the user that every broker starts with.
const RootUser = "galgo"

// The byte after the port shows that the whole of it has been written.
var listening = regexp.MustCompile(`listening on tcp://(127\.0\.0\.1:\d+)\D`)

// Options says how to start a broker. The zero value is a user's first start.
type Options struct {
	// RootPassword is given as GALGO_ROOT_PASSWORD. Without it, the broker makes one.
	RootPassword string
	// Args follow `serve` and its address and data directory. Only TCP runs, unless
	// they add a transport, as --set=transport.ws.listen=127.0.0.1:0 does.
	Args []string
	// Config is further HCL for its configuration file, and TCP for the block of that transport.
	Config, TCP string
	// Env adds KEY=VALUE entries to the broker's environment.
	Env []string
	// OpenFiles, unless 0, is its limit on descriptors.
	OpenFiles int
}

func (o Options) blocks() string { return "transport \"tcp\" {\n" + o.TCP + "\n}\n" + o.Config }

// Broker is a `galgo serve` process. Its methods belong to the test's goroutine.
type Broker struct {
	// Addr is the TCP listener's host and port. It stays the same across restarts.
	Addr    string
	DataDir string
	// Home is shared by the broker and its commands.
	Home *Home
	// Options may be changed before a restart.
	Options Options
	// Node is its name in a [Cluster], and otherwise empty.
	Node string

	t   testing.TB
	log log
	// The rest is about the latest process.
	cmd      *exec.Cmd
	logStart int
	exited   chan struct{}
}

// Start starts a broker on a free port, in a new home and with no data, and
// waits until it listens. It is killed when the test ends, and a failed test
// prints its log.
func Start(t testing.TB, options Options) *Broker {
	t.Helper()
	b := &Broker{Addr: reserveAddr(t), DataDir: filepath.Join(t.TempDir(), "data"), Home: NewHome(t), Options: options, t: t}
	t.Cleanup(b.cleanUp)
	b.Restart()
	return b
}

func (b *Broker) cleanUp() {
	b.Kill()
	if b.t.Failed() {
		b.t.Logf("the log of %s:\n%s", cmp.Or(b.Node, "the broker"), b.Log())
	}
}

// Restart starts the broker again with the same port and data, and waits until
// it listens. If it is still running, it is killed first.
func (b *Broker) Restart() {
	b.t.Helper()
	b.Kill()
	b.launch()
	b.Addr = b.WaitForLog(listening)[1]
}

func (b *Broker) serveArgs() []string {
	b.t.Helper()
	if b.Node != "" {
		return []string{"serve", "--config", clusterFile, "--node", b.Node}
	}
	onlyTCP := filepath.Join(b.t.TempDir(), "galgo.hcl")
	if err := os.WriteFile(onlyTCP, []byte(b.Options.blocks()), 0o600); err != nil {
		b.t.Fatal(err)
	}
	return []string{"serve", "--config", onlyTCP, "--data-dir", b.DataDir, "--set", "transport.tcp.listen=" + b.Addr}
}

func (b *Broker) launch() {
	b.t.Helper()
	cmd := b.Home.Command(slices.Concat(b.serveArgs(), b.Options.Args)...)
	if b.Options.OpenFiles != 0 {
		cmd = b.Home.Program("sh", append([]string{"-c", `ulimit -n "$0" && exec "$@"`, strconv.Itoa(b.Options.OpenFiles)}, cmd.Args...)...)
	}
	if b.Options.RootPassword != "" {
		cmd.Env = append(cmd.Env, "GALGO_ROOT_PASSWORD="+b.Options.RootPassword)
	}
	cmd.Env = append(cmd.Env, b.Options.Env...)
	cmd.Stderr = &b.log
	b.logStart = len(b.Log())
	if err := cmd.Start(); err != nil {
		b.t.Fatal(err)
	}
	exited := make(chan struct{})
	b.cmd, b.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Stop reports the exit status
		close(exited)
	}()
}

// URL returns that of the latest start's first listener with a scheme.
func (b *Broker) URL(scheme string) string {
	b.t.Helper()
	return b.WaitForLog(regexp.MustCompile(`listening on (` + scheme + `://\S+)\n`))[1]
}

// Kill ends the broker with SIGKILL, if it is running, and waits for that.
func (b *Broker) Kill() {
	if b.cmd != nil {
		_ = b.cmd.Process.Kill() // fails only if it has already ended
		<-b.exited
	}
}

// Stop sends the broker a signal and waits for it to end. It returns the exit
// status, which is -1 if the broker did not handle the signal.
func (b *Broker) Stop(signal os.Signal) int {
	b.t.Helper()
	if err := b.cmd.Process.Signal(signal); err != nil {
		b.t.Fatalf("signalling the broker: %v", err)
	}
	select {
	case <-b.exited:
	case <-time.After(Patience):
		b.t.Fatalf("the broker still runs %v after the signal %q", Patience, signal)
	}
	return b.cmd.ProcessState.ExitCode()
}

// Dial connects to the TCP listener. It ignores address, which is there to fit a client's dialer.
func (b *Broker) Dial(ctx context.Context, _ string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", b.Addr)
}

// PID returns the id of the broker's latest process.
func (b *Broker) PID() int { return b.cmd.Process.Pid }

// Log returns the broker's standard error so far, over all its starts.
func (b *Broker) Log() string { return b.log.String() }

// WaitForLog waits until the log of the latest start matches pattern, and
// returns the match and its groups.
func (b *Broker) WaitForLog(pattern *regexp.Regexp) []string {
	b.t.Helper()
	timeout := time.After(Patience)
	for ended := false; ; {
		match, grew := b.log.find(pattern, b.logStart)
		switch {
		case match != nil:
			return match
		case ended:
			b.t.Fatalf("the broker ended (%v) before it logged `%s`", b.cmd.ProcessState, pattern)
		}
		select {
		case <-grew:
		case <-b.exited:
			ended = true
		case <-timeout:
			b.t.Fatalf("the broker did not log `%s` within %v", pattern, Patience)
		}
	}
}

// Command returns a client command for this broker, not yet started. It has
// GALGO_ADDR, and the root user's credentials if Options gives a password.
func (b *Broker) Command(args ...string) *exec.Cmd {
	b.t.Helper()
	cmd := b.Home.Command(args...)
	cmd.Env = append(cmd.Env, "GALGO_ADDR="+b.Addr)
	if b.Options.RootPassword != "" {
		cmd.Env = append(cmd.Env, "GALGO_USER="+RootUser, "GALGO_PASSWORD="+b.Options.RootPassword)
	}
	return cmd
}

// Run runs a client command, as Command makes it, to its end.
func (b *Broker) Run(stdin string, args ...string) Result {
	b.t.Helper()
	return run(b.t, b.Command(args...), stdin)
}
