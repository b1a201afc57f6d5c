package config_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/galgo-mq/galgo/config"
)

// A file gives a configuration that a broker takes, or errors that name the
// file. Neither shows a secret.
func FuzzLoad(f *testing.F) {
	const secret = "kept-from-every-message"
	for _, seed := range []string{
		sample, inUTF16("\uFEFF"+sample, binary.LittleEndian), config.Describe(factories[1]),
		`transport "rich" { origins = [for n in [1, 2] : "a${n}"] }`,
		"data_dir = <<END\n%{ if true }a%{ endif }\nEND\n",
		"stream \"s\" {\n  topic \"t\" { partitions = 2 }\n}\nuser \"bob\" {\n  password = env(\"SECRET\")\n  grants = [\"s/t:poll_messages\"]\n}\n",
	} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "galgo.hcl")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ReplaceAll(text, "\x00", ""), "file") {
			t.Skip("file() would read what is not the test's")
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		src := config.Sources{File: path, Environ: []string{"SECRET=" + secret}, Offline: true}
		loaded, err := config.Load(src, factories...)
		if err != nil {
			if !strings.Contains(err.Error(), path) || strings.Contains(err.Error(), secret) {
				t.Errorf("got the error %q", err)
			}
			return
		}
		if _, err := config.Show(src, factories...); err != nil {
			t.Errorf("it loads, and cannot be shown: %v", err)
		}
		if _, err := loaded.Resolve(factories...); err != nil && len(loaded.Skipped) == 0 {
			t.Errorf("it loads, and a broker refuses it: %v", err)
		}
	})
}
