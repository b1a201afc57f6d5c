package main

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
)

// asMain makes the test binary run as the custom build.
const asMain = "CUSTOM_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asMain) != "" {
		main()
	}
	m.Run()
}

func run(t *testing.T, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = []string{asMain + "=1", "GORACE=atexit_sleep_ms=0"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestItHasTheseModulesAlone(t *testing.T) {
	got := regexp.MustCompile(`(?m)^[a-z]+\.[a-z]+`).FindAllString(run(t, "modules"), -1)
	if want := []string{"transport.tcp", "transport.syslog", "auth.builtin", "auth.htpasswd"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestItsConfigurationIsValid(t *testing.T) { run(t, "validate", "galgo.hcl") }
