package galgotest

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

// Mounts is a mount namespace that no other test sees.
type Mounts struct{ t *testing.T }

// WithOwnMounts runs a top-level test in a child with namespaces of its own,
// which takes no privileges. It skips the test where the system forbids that.
func WithOwnMounts(t *testing.T, test func(Mounts)) {
	t.Helper()
	if os.Getenv(builtVariable) != "" {
		test(Mounts{t})
		return
	}
	child := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Env = append(os.Environ(), builtVariable+"="+Binary(t))
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		}
		return cmd
	}
	if output, err := child("mount", "-t", "tmpfs", "tmpfs", t.TempDir()).CombinedOutput(); err != nil {
		t.Skipf("cannot mount in a namespace here: %v\n%s", err, output)
	}
	output, err := child(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$").CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		t.Fatalf("%s", output)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Logf("%s", output)
}

// Tmpfs puts an empty file system of a size over a directory, until the test ends.
func (m Mounts) Tmpfs(dir string, bytes int) {
	m.t.Helper()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+strconv.Itoa(bytes)); err != nil {
		m.t.Fatalf("mounting at %s: %v", dir, err)
	}
	m.t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
}
