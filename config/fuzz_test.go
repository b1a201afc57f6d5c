package config_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"regexp"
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
		"stream \"s\" {\n  topic \"t\" { partitions = 2 }\n}\nuser \"bob\" {\n  password = env(\"SECRET\")\n  grants = [\"poll_messages on s/t\"]\n}\n",
	} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "galgo.hcl")
	fileFunction := regexp.MustCompile(`\bfile\b`)
	f.Fuzz(func(t *testing.T, text string) {
		narrow := strings.ReplaceAll(text, "\x00", "") // for UTF-16
		if fileFunction.MatchString(narrow) {
			t.Skip("file() would read what is not the test's")
		}
		// Any other setting is printed, wherever its value came from.
		onlyInPasswords := strings.Count(narrow, "SECRET") == strings.Count(narrow, `password = env("SECRET")`)
		leaks := func(output string) bool { return onlyInPasswords && strings.Contains(output, secret) }
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		src := config.Sources{File: path, Environ: []string{"SECRET=" + secret}, Offline: true}
		loaded, err := config.Load(src, factories...)
		if err != nil {
			if !strings.Contains(err.Error(), path) || leaks(err.Error()) {
				t.Errorf("got the error %q", err)
			}
			return
		}
		if shown, err := config.Show(src, factories...); err != nil || leaks(shown) {
			t.Errorf("it loads, and is shown as %q, %v", shown, err)
		}
		if _, err := loaded.Resolve(factories...); err != nil && len(loaded.Skipped) == 0 {
			t.Errorf("it loads, and a broker refuses it: %v", err)
		}
	})
}
