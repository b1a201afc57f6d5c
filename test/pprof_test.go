//go:build interop

package test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/test/internal/galgotest"
)

// The go command compiles pprof at its first use, which is too slow for every run.
func TestPprofReadsProfiles(t *testing.T) {
	t.Parallel()
	b := galgotest.Start(t, galgotest.Options{RootPassword: password, Args: []string{"--set", "transport.http.listen=127.0.0.1:0"}})
	pprof := func(source string) string {
		cmd := exec.CommandContext(t.Context(), "go", "tool", "pprof", "-top", "-nodefraction=0", source)
		cmd.Env = append(cmd.Environ(), "PPROF_TMPDIR="+t.TempDir())
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	file := filepath.Join(t.TempDir(), "saved.pprof")
	succeeds(t, b.Run("", "profile", "goroutine", "-o", file), "go tool pprof "+file)
	mentions(t, pprof(file), "Type: goroutine", "dispatch.profile")

	token := overHTTP[struct {
		AccessToken struct{ Token string } `json:"access_token"`
	}](t, b, "POST /users/login", fmt.Sprintf(`{"username":%q,"password":%q}`, galgotest.RootUser, password)).AccessToken.Token
	mentions(t, pprof(strings.Replace(b.URL("http"), "://", "://:"+token+"@", 1)+"/debug/pprof/profile?seconds=1"), "Type: cpu")
}
