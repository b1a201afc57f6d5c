package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/plugin"
)

const runAs = "RUN_AS"

func TestMain(m *testing.M) {
	switch os.Getenv(runAs) {
	case "galgo":
		main()
	case "plugin":
		plugin.Serve(auth.MTLS())
	default:
		m.Run()
	}
}

func self(t *testing.T) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// galgo runs a command, and returns all that it printed.
func galgo(t *testing.T, wantStatus int, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), self(t), args...)
	cmd.Env = []string{runAs + "=galgo", "GALGO_ROOT_PASSWORD=zq7zq7"}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != wantStatus || strings.Contains(string(out), "zq7") {
		t.Fatalf("galgo %q: %v, want status %d and no secret:\n%s", args, err, wantStatus, out)
	}
	return string(out)
}

func save(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func TestFromAPluginsSettingsToItsTypo(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "mon greffon é")
	save(t, program, fmt.Sprintf("#!/bin/sh\n%s=plugin exec '%s'\n", runAs, self(t)))
	block := galgo(t, 0, "modules", "auth.certs", "--plugin", program)
	mentions(t, block, `auth "certs" {`, `subject = "common_name"`, "# What names a certificate's holder")

	save(t, filepath.Join(dir, "1.hcl"), block+`auth "builtin" {}`)
	save(t, filepath.Join(dir, "2.hcl"), "auth \"certs\" {\n  subject = \"dns\"\n}")
	mentions(t, galgo(t, 0, "config", "show", dir, "--node", "a"),
		`subject = "dns" # `+dir+"/2.hcl:2", `node = "a"`, "root_password = (secret) # GALGO_ROOT_PASSWORD")

	save(t, filepath.Join(dir, "2.hcl"), "auth \"certs\" {\n  subject = \"nose\"\n  usres = []\n}")
	mentions(t, galgo(t, 1, "validate", dir), "2.hcl:2:13: auth.certs.subject:", `2.hcl:3:3: unknown setting "usres" in auth.certs; did you mean "users"?`)
	mentions(t, galgo(t, 0, "validate", "--offline", dir), "skipped auth.certs: its plugin program", "is valid, apart from 1 skipped item")
}

func TestOnlyApplyNeedsAUsersPassword(t *testing.T) {
	file := filepath.Join(t.TempDir(), "galgo.hcl")
	save(t, file, `user "ann" { password = env("UNSET") }`)
	mentions(t, galgo(t, 0, "validate", file), "galgo.hcl:1:25: skipped user.ann.password", "is valid, apart from 1 skipped item")
	mentions(t, galgo(t, 1, "apply", file, "--dry-run"), `"UNSET" is not set`)
}

func TestEveryModulesBlockIsWellFormed(t *testing.T) {
	list := galgo(t, 0, "modules")
	mentions(t, list, "transport.tcp github.com/galgo-mq/galgo")
	file := filepath.Join(t.TempDir(), "galgo.hcl")
	for line := range strings.Lines(list) {
		id := strings.Fields(line)[0]
		block := galgo(t, 0, "modules", id)
		if id != "auth.builtin" {
			block += `auth "builtin" {}`
		}
		// Some modules have required settings, so a known mistake gives all the same status.
		save(t, file, block+"\nlog_level = \"loud\"")
		for mistake := range strings.Lines(galgo(t, 1, "validate", file)) {
			if !strings.Contains(mistake, ": log_level: ") && !strings.Contains(mistake, ":1: "+id) {
				t.Errorf("%s: %s", id, mistake)
			}
		}
	}
}
