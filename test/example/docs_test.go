package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	tcp "github.com/galgo-mq/galgo/plugins/transport-tcp"
)

// asMain makes the test binary run as the custom build.
const asMain = "EXAMPLE_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asMain) != "" {
		main()
	}
	m.Run()
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "galgo.hcl")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func hclOf(t *testing.T, page string) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```hcl\n(.*?)```").FindAllStringSubmatch(read(t, "../../docs/"+page), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no HCL", page)
	}
	return blocks
}

func TestTheDocsShowThisCode(t *testing.T) {
	page := read(t, "../../docs/modules.md")
	for _, file := range []string{"apikey/apikey.go", "apikey/apikey_test.go", "main.go"} {
		code := strings.ReplaceAll(read(t, file), "github.com/galgo-mq/galgo/test/example/", "example.com/mine/")
		if !strings.Contains(page, "```go\n"+code+"```") {
			t.Errorf("docs/modules.md does not show %s as it is", file)
		}
	}
}

func TestTheCustomBuildKnowsItsModule(t *testing.T) {
	file := hclOf(t, "modules.md")[0]
	for _, test := range []struct{ command, argument, key, want string }{
		{"modules", "apikey", "", "# The user that they become."},
		{"validate", saved(t, file), "sixteen-bytes-ok", "is valid"},
		{"validate", saved(t, file), "short", "auth.apikey.key: must be at least 16 bytes"},
		{"validate", saved(t, strings.Replace(file, `auth "builtin" {}`, "", 1)), "sixteen-bytes-ok", `add auth "builtin" {}`},
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], test.command, test.argument)
		cmd.Env = []string{asMain + "=1", "API_KEY=" + test.key}
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), test.want) {
			t.Errorf("%s said %q, want %q", test.command, out, test.want)
		}
	}
}

func TestTheExamplesOfOutsideIdentityLoad(t *testing.T) {
	for _, block := range hclOf(t, "identity.md") {
		if _, err := config.Load(config.Sources{File: saved(t, block)}, tcp.Factory(), auth.Builtin(), auth.JWT(), auth.MTLS()); err != nil {
			t.Error(err)
		}
	}
}
