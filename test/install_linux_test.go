//go:build interop

package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// These need git, dpkg-deb, and goreleaser or micromamba. They install nothing
// outside their own directories and the user's cache.

const goreleaserVersion, testRelease = "2.11.2", "0.1.0"

// cloneRelease commits and tags the checkout's files, changed and new ones too,
// in a repository of its own. It returns a shell in a clone of that one's URL.
func cloneRelease(t *testing.T) shell {
	home, checkout := homeWithGo(t)
	home.Env = append(home.Env, "CHECKOUT="+checkout, "CGO_ENABLED=0")
	sh := func(script string) *exec.Cmd { return home.Program("sh", "-e", "-c", script) }
	finishScript(t, sh, `
		git config --global user.name test
		git config --global user.email test@example.com
		git init --quiet --bare origin.git
		git --git-dir origin.git --work-tree "$CHECKOUT" add --all
		git --git-dir origin.git --work-tree "$CHECKOUT" commit --quiet --message Release
		git --git-dir origin.git tag v`+testRelease+`
		git clone --quiet "file://$PWD/origin.git" galgo`)
	home.Dir = filepath.Join(home.Dir, "galgo")
	return sh
}

func installedQuickStart(t *testing.T, bin string) {
	sh := unprivileged(t, publicDir(t), bin)
	mentions(t, finishScript(t, sh, "galgo version"), "galgo version "+testRelease+" (")
	_, ctrlC := serveInTerminal(t, sh, strings.ReplaceAll(readReadme(t).serve, fromCheckout, "galgo"))
	quickStart(t, sh, "galgo")
	ctrlC()
}

func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	bin := publicDir(t)
	// The flag restores the go command's default, whatever this machine has set.
	finishScript(t, cloneRelease(t), `GOBIN='`+bin+`' GOFLAGS="$GOFLAGS -buildvcs=auto" go install ./cmd/galgo`)
	installedQuickStart(t, bin)
}

func TestInstallFromAPackage(t *testing.T) {
	t.Parallel()
	goreleaser, err := galgotest.FindProgram("goreleaser", "goreleaser", goreleaserVersion)
	if err != nil {
		t.Fatalf("this test needs goreleaser on the PATH, or micromamba to install it: %v", err)
	}
	builder, root := cloneRelease(t), publicDir(t)
	deb := fmt.Sprintf("dist/galgo_%s_%s.deb", testRelease, runtime.GOARCH)
	finishScript(t, builder, fmt.Sprintf(`
		'%[1]s' check
		sed 's/targets: .*/targets: [linux_%[2]s]/' .goreleaser.yaml >../host-only.yaml
		'%[1]s' release --config ../host-only.yaml --skip=publish,announce
		(cd dist && sha256sum --check checksums.txt)
		dpkg-deb --raw-extract %[3]s '%[4]s'`, goreleaser, runtime.GOARCH, deb, root))
	mentions(t, finishScript(t, builder, "tar -tf dist/*.tar.gz"), "\ngalgo\n", "LICENSE", "docs/install.md")
	if files := finishScript(t, builder, "dpkg-deb --contents "+deb); !regexp.MustCompile(`-rw------- root/root .*/etc/galgo/galgo.env`).MatchString(files) {
		t.Errorf("the file for secrets is not root's alone:\n%s", files)
	}
	mentions(t, finishScript(t, builder, "cat '"+root+"/DEBIAN/conffiles'"), "/etc/galgo/galgo.hcl", "/etc/galgo/galgo.env")

	t.Run("quick start", func(t *testing.T) { installedQuickStart(t, root+"/usr/bin") })
	t.Run("the unit's commands", func(t *testing.T) { testUnitCommands(t, root) })
	t.Run("the unit's settings", func(t *testing.T) {
		if _, err := exec.LookPath("systemd-analyze"); err != nil {
			t.Skip(err)
		}
		unit := filepath.Join(t.TempDir(), "galgo.service")
		check(t, os.WriteFile(unit, []byte(moved(t, root, unitPath)), 0o644))
		// It only warns of an unknown setting, and may also of the machine's own units.
		output, err := exec.Command("systemd-analyze", "verify", "--man=no", unit).CombinedOutput()
		if err != nil || strings.Contains(string(output), "galgo") {
			t.Errorf("%v: %s", err, output)
		}
	})
	t.Run("scripts", func(t *testing.T) { testPackageScripts(t, root) })
}

const unitPath, configPath = "/usr/lib/systemd/system/galgo.service", "/etc/galgo/galgo.hcl"

// moved returns a file of the package, with the package's paths moved under root.
func moved(t *testing.T, root, path string) string {
	text, err := os.ReadFile(root + path)
	check(t, err)
	return regexp.MustCompile(`/(usr/bin|etc|var/lib)/galgo`).ReplaceAllString(string(text), root+"$0")
}

// testUnitCommands does what systemd would, without its sandbox.
func testUnitCommands(t *testing.T, root string) {
	commands := map[string]string{}
	for line := range strings.Lines(moved(t, root, unitPath)) {
		key, value, _ := strings.Cut(line, "=")
		commands[key] += value
	}
	config := moved(t, root, configPath)
	configure := func(more string) { check(t, os.WriteFile(root+configPath, []byte(config+more), 0o644)) }
	configure("")
	sh := unprivileged(t, root+"/var/lib/galgo", root+"/usr/bin")
	serve, _ := serveInTerminal(t, sh, "exec "+commands["ExecStart"])
	quickStart(t, sh, "galgo")

	reload := fmt.Sprintf("MAINPID=%d\n%s", serve.Process.Pid, commands["ExecReload"])
	configure("no_such_setting = 1\n")
	if sh(reload).Run() == nil {
		t.Error("the reload of a bad file succeeded")
	}
	configure(`transport "tcp" {}
		transport "quic" {}
		transport "ws" {}
		transport "http" {}
		transport "tcp" "second" { listen = "127.0.0.1:0" }`)
	finishScript(t, sh, reload)
	serve.await(serve.stderr, "listening on tcp://127.0.0.1:")
	check(t, serve.Process.Signal(syscall.SIGTERM))
	succeeds(t, serve.finish())

	_, ctrlC := serveInTerminal(t, sh, "exec "+commands["ExecStart"])
	if got := finishScript(t, sh, "galgo consume shop/orders"); got != "one\ntwo\n" {
		t.Errorf("after a restart, read %q", got)
	}
	ctrlC()
}

// testPackageScripts gives them no programs but fakes, which note their calls.
func testPackageScripts(t *testing.T, root string) {
	for _, test := range []struct {
		script, action string
		userExists     bool
		want           string
	}{
		{"postinst", "configure", false, "groupadd --system useradd --system systemctl daemon-reload"},
		{"postinst", "configure", true, "systemctl daemon-reload"},
		{"prerm", "upgrade", true, ""},
		{"prerm", "remove", true, "systemctl disable"},
		{"postrm", "purge", true, "systemctl daemon-reload"},
	} {
		const note = `echo "${0##*/} $1"`
		bin := t.TempDir()
		for name, body := range map[string]string{"getent": fmt.Sprint(test.userExists), "groupadd": note, "useradd": note, "systemctl": note + "; false"} {
			check(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+body+"\n"), 0o755))
		}
		cmd := exec.Command(root+"/DEBIAN/"+test.script, test.action)
		cmd.Env = []string{"PATH=" + bin}
		output, err := cmd.CombinedOutput()
		if got := strings.Join(strings.Fields(string(output)), " "); err != nil || got != test.want {
			t.Errorf("%s %s: called %q (%v), want %q", test.script, test.action, got, err, test.want)
		}
	}
}
