package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// publicDir is a temporary directory that any user can enter.
func publicDir(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.Chmod(filepath.Dir(dir), 0o755))
	check(t, os.Chmod(dir, 0o755))
	return dir
}

// unprivileged returns the shell of a user who is not root, has dir as home, and finds galgo in bin.
func unprivileged(t *testing.T, dir, bin string) shell {
	const nobody = 65534
	check(t, os.MkdirAll(dir, 0o755))
	if os.Geteuid() == 0 {
		check(t, os.Chown(dir, nobody, nobody))
	}
	home := galgotest.NewHome(t)
	home.Dir, home.Env = dir, []string{"HOME=" + dir, "PATH=" + bin + ":/usr/bin:/bin"}
	ownLoopback(t, home)
	sh := func(script string) *exec.Cmd {
		cmd := home.Program("sh", "-e", "-c", script)
		if os.Geteuid() == 0 {
			cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		}
		return cmd
	}
	if got := finishScript(t, sh, "id -u; command -v galgo"); strings.HasPrefix(got, "0\n") || !strings.HasSuffix(got, bin+"/galgo\n") {
		t.Fatalf("the user and the program are %q", got)
	}
	return sh
}

// A user cannot set a cgroup's limit. So the runtime gets the share that it
// would take from one, and the broker's peak is held against the whole.
func TestTheQuickStartRunsUnprivilegedInLittleMemory(t *testing.T) {
	t.Parallel()
	const limitKiB = 128 << 10
	user := unprivileged(t, publicDir(t), filepath.Dir(galgotest.Binary(t)))
	sh := func(script string) *exec.Cmd {
		cmd := user(script)
		cmd.Env = append(cmd.Env, fmt.Sprintf("GOMEMLIMIT=%dKiB", limitKiB/4*3))
		return cmd
	}
	serve, ctrlC := serveInTerminal(t, sh, strings.ReplaceAll(readReadme(t).serve, fromCheckout, "exec galgo"))
	quickStart(t, sh, "galgo")

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", serve.Process.Pid))
	check(t, err)
	mentions(t, string(status), "Name:\tgalgo\n")
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var peakKiB int
	_, err = fmt.Sscan(peak, &peakKiB)
	if check(t, err); peakKiB > limitKiB {
		t.Errorf("the broker took %d KiB, and would have been killed at %d", peakKiB, limitKiB)
	}
	ctrlC()
}
