//go:build interop

package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestThePythonPluginWorksAsItsREADMESays(t *testing.T) {
	const example = "../examples/python-auth"
	r, dir := newReader(t), t.TempDir()
	for _, name := range []string{"requirements.txt", "generate-stubs", "token_auth.py"} {
		content, err := os.ReadFile(filepath.Join(example, name))
		check(t, err)
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o700))
	}
	// Python and pip keep the real user's settings, and galgo has its own directories.
	r.home.Env = append(withoutGalgo(os.Environ()), r.home.Env...)
	r.home.Env = append(r.home.Env, "HOME="+os.Getenv("HOME"), "XDG_CONFIG_HOME="+os.Getenv("XDG_CONFIG_HOME"),
		"XDG_CACHE_HOME="+os.Getenv("XDG_CACHE_HOME"), "GALGO_SOURCE="+r.home.Dir)
	r.home.Dir = dir
	r.follow(filepath.Join(example, "README.md"))
}

func withoutGalgo(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "GALGO_") })
}
