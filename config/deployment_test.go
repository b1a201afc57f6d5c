package config_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
)

// saveAll writes files into a new working directory.
func saveAll(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestDirectoryMergesInNameOrder(t *testing.T) {
	saveAll(t, map[string]string{
		"mes réglages/10.hcl":       "kernel {\nshards = 1\nopen_segments = 7\n}\ntransport \"rich\" {\nport = 1\norigins = [\"x\", \"y\"]\ntls { cert_file = \"a\" }\n}",
		"mes réglages/20.HCL":       "\uFEFFkernel { shards = 2 }\r\ntransport \"tcp\" {}\r\ntransport \"rich\" {\r\norigins = [\"z\"]\r\nport = null\r\n}",
		"mes réglages/9.hcl":        "kernel { shards = 9 }",
		"mes réglages/.#20.hcl":     "broken",
		"mes réglages/20.hcl~":      "broken",
		"mes réglages/older/30.hcl": "broken",
	})
	got, err := config.Load(config.Sources{File: "mes réglages"}, factories...)
	if err != nil {
		t.Fatal(err)
	}
	want := richDefaults()
	want.Port, want.Origins, want.TLS = 1, []string{"z"}, &richTLS{CertFile: "a"}
	if rich := settings[*richConfig](t, got, "transport.rich"); !reflect.DeepEqual(rich, want) {
		t.Errorf("got  %+v\nwant %+v", rich, want)
	}
	if got.Kernel != (config.Kernel{Shards: 9, OpenSegments: 7}) || ids(got) != "transport.rich transport.tcp auth.builtin" {
		t.Errorf("got %+v and %s", got.Kernel, ids(got))
	}
}

func TestMistakesInADirectory(t *testing.T) {
	saveAll(t, map[string]string{
		"d/a.hcl": "\n\ntransport \"rich\" { port = 70000 }", "d/b.hcl": "transport \"rich\" { port = 1 }\nnoed = 1", "empty/notes.txt": "",
	})
	_, err := config.Load(config.Sources{File: "d"}, factories...)
	wantLines(t, err, "d/a.hcl:3:27: transport.rich.port: must be", `d/b.hcl:2:1: unknown setting "noed"; did you mean "node"?`)
	_, err = config.Load(config.Sources{File: "empty"}, factories...)
	wantLines(t, err, "the configuration directory empty has no *.hcl file")
}

func TestFileFunction(t *testing.T) {
	const password = " cafe\u0301 1"
	for name, saved := range map[string]string{
		"printf": password, "echo": password + "\n", "cmd": password + " \r\n", "blank lines": password + "\n\n \n", "Notepad": "\uFEFF" + password + "\r\n",
		"PowerShell": inUTF16("\uFEFF"+password+"\r\n", binary.LittleEndian),
	} {
		saveAll(t, map[string]string{"mes clés/root": saved, "galgo.hcl": `auth "builtin" { root_password = file("${env("KEYS")}/root") }`})
		got, err := config.Load(config.Sources{File: "galgo.hcl", Environ: []string{"KEYS=mes clés"}}, factories...)
		if err != nil {
			t.Fatal(err)
		}
		if text := string(settings[*auth.BuiltinConfig](t, got, "auth.builtin").RootPassword); text != password {
			t.Errorf("saved by %s, it is %q", name, text)
		}
	}
}

func TestFileFunctionMistakes(t *testing.T) {
	for expression, want := range map[string]string{
		`file("absent")`:      `cannot read the file "absent": no such file`,
		`file(env("SECRET"))`: `cannot read the file "${env(SECRET)}"`,
		`env(env("SECRET"))`:  `the environment variable "${env(SECRET)}" is not set`,
		`file("blank")`:       `the file "blank" is empty`,
		`file(".")`:           `file("."): this is not a regular file`,
		`file("latin1")`:      `file("latin1"): the file's encoding is not UTF-8`,
		`file("huge")`:        `file("huge"): the file is larger than the limit of 1 MiB`,
		`file()`:              `not enough function arguments`,
		`[` + strings.Repeat(`file("large"), `, 17) + `]`: `env() and file() return more than the limit of 16 MiB`,
	} {
		saveAll(t, map[string]string{
			"galgo.hcl": "data_dir = " + expression, "blank": "\n", "latin1": "caf\xE9", "large": strings.Repeat("x", 1<<20), "huge": strings.Repeat("x", 1<<20+1),
		})
		_, err := config.Load(config.Sources{File: "galgo.hcl", Environ: []string{"SECRET=zq7zq7"}}, factories...)
		wantLines(t, err, "galgo.hcl:1:12: data_dir: "+want)
	}
}

func TestDurationsWithUnits(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"7d": 168 * time.Hour, "1h 30m": 90 * time.Minute, "2 weeks": 336 * time.Hour, "1.5s": 1500 * time.Millisecond, "0": 0, "250ms": 250 * time.Millisecond,
	} {
		if got := settings[*richConfig](t, mustLoad(t, "", nil, "transport.rich.timeout="+text), "transport.rich").Timeout; got != want {
			t.Errorf("%q is %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{"30", "1,5h", "1h 30", "soon", "999999 years", ""} {
		_, err := load(t, "", nil, "transport.rich.timeout="+text)
		wantLines(t, err, "--set transport.rich.timeout: transport.rich.timeout: must be a duration with a unit")
	}
}

func TestShow(t *testing.T) {
	saveAll(t, map[string]string{"key": "zq7zq7\n", "d/2.hcl": "kernel { open_segments = 9 }", "d/1.hcl": `kernel { open_segments = 8 }
transport "rich" "a" {
  banner = "https://me:${file("key")}@example.com/"
  token  = file("key")
  port   = env("PORT")
  plugin { env = { TOKEN = "zq7zq7" } }
}`})
	src := config.Sources{
		File: "d", Environ: []string{"PORT=7", "GALGO_LOG_LEVEL=warn", "GALGO_ROOT_PASSWORD=zq7zq7"}, Set: []string{"transport.rich.a.timeout=1d"},
	}
	text, err := config.Show(src, factories...)
	if err != nil || strings.Contains(text, "zq7") {
		t.Fatalf("%v, in:\n%s", err, text)
	}
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	for _, want := range []string{
		`data_dir = "galgo-data" # default`,
		`log_level = "warn" # GALGO_LOG_LEVEL`,
		`open_segments = 9 # d/2.hcl:1`,
		`transport "rich" "a" { # d/1.hcl:2`,
		`# banner = "https://me:(secret)@example.com/" # d/1.hcl:3, file("key")`,
		`# token = (secret) # d/1.hcl:4, file("key")`,
		`port = 7 # d/1.hcl:5, env("PORT")`,
		`# "TOKEN" = (secret) # d/1.hcl:6`,
		`timeout = "24h" # --set transport.rich.a.timeout`,
		`auth "builtin" { # default`,
		`# root_password = (secret) # GALGO_ROOT_PASSWORD`,
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("no line %s in:\n%s", want, text)
		}
	}

	// The listing loads as the same settings, less what it hides.
	original, _ := config.Load(src, factories...)
	want := "auth.builtin.root_password transport.rich.a.banner transport.rich.a.plugin.env transport.rich.a.plugin.env.TOKEN transport.rich.a.token"
	if got := strings.Join(config.Changes(original, mustLoad(t, text, nil)), " "); got != want {
		t.Errorf("loaded again, these differ: %s", got)
	}
}

func TestChangesNamesWholeModules(t *testing.T) {
	got := config.Changes(mustLoad(t, `transport "tcp" {}`, nil), mustLoad(t, "transport \"rich\" {}\nkernel { shards = 2 }", nil))
	if want := []string{"kernel.shards", "transport.rich", "transport.tcp"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
