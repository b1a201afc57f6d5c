package galgotest

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Patience is how long a child may take over one step before it is taken to
// hang. It is no speed target.
const Patience = 2 * time.Minute

// Home is a private user account. Commands that run in it see none of the real
// user's files or GALGO_* variables.
type Home struct {
	// Dir is both HOME and the working directory.
	Dir string
	// Env is the environment of each command. A later entry beats an earlier one.
	Env []string

	t testing.TB
}

// NewHome returns an empty home that goes when the test ends.
func NewHome(t testing.TB) *Home {
	t.Helper()
	dir := t.TempDir()
	env := []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir()}
	for _, kind := range []string{"CONFIG", "CACHE", "DATA", "STATE"} {
		env = append(env, "XDG_"+kind+"_HOME="+filepath.Join(dir, "."+strings.ToLower(kind)))
	}
	return &Home{Dir: dir, Env: append(env, "XDG_RUNTIME_DIR="+t.TempDir()), t: t}
}

// Command returns galgo with args, not yet started. It is killed when the test
// ends.
func (h *Home) Command(args ...string) *exec.Cmd {
	h.t.Helper()
	return h.Program(Binary(h.t), args...)
}

// Program is like Command, for any other program.
func (h *Home) Program(path string, args ...string) *exec.Cmd {
	// Not the test's context, which ends before its other clean-ups have run.
	ctx, kill := context.WithCancel(context.WithoutCancel(h.t.Context()))
	h.t.Cleanup(kill)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env = h.Dir, append([]string(nil), h.Env...)
	cmd.WaitDelay = Patience
	dieWithParent(cmd)
	return cmd
}

// Result is what a finished command left behind.
type Result struct {
	Stdout, Stderr string
	// ExitCode is -1 if a signal ended the command.
	ExitCode int
}

// Run runs galgo with args to its end.
func (h *Home) Run(stdin string, args ...string) Result {
	h.t.Helper()
	return run(h.t, h.Command(args...), stdin)
}

// RunUnprivileged is like Run, but file permissions bind the command even if
// the tests run as root. It may then have no access to the home.
func (h *Home) RunUnprivileged(stdin string, args ...string) Result {
	h.t.Helper()
	cmd := h.Command(args...)
	if os.Geteuid() == 0 {
		const nobody = 65534
		cmd.Dir, cmd.SysProcAttr = "/", cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		probe := exec.Command(cmd.Path, "--help")
		probe.Dir, probe.SysProcAttr = cmd.Dir, cmd.SysProcAttr
		if err := probe.Run(); err != nil {
			h.t.Skipf("another user cannot run the binary here: %v", err)
		}
	}
	return run(h.t, cmd, stdin)
}

func run(t testing.TB, cmd *exec.Cmd, stdin string) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() })
	err := cmd.Wait()
	if !watchdog.Stop() {
		t.Fatalf("%s did not end within %v:\n%s", cmd, Patience, &stderr)
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatalf("%s: %v", cmd, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
