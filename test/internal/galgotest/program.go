package galgotest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// FindProgram returns a program on the PATH, or else installs conda-forge's package
// of it in the user's cache directory.
func FindProgram(name, pkg, version string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	prefix := filepath.Join(cache, "galgo", "interop", pkg+"-"+version)
	path := filepath.Join(prefix, "bin", name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	// The tests of another package may be installing it too. Either rename may win.
	own := fmt.Sprint(prefix, ".", os.Getpid())
	defer os.RemoveAll(own)
	install := exec.Command("micromamba", "create", "--quiet", "--yes", "--prefix", own, "--channel", "conda-forge", pkg+"="+version)
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	_ = os.Rename(own, prefix)
	return exec.LookPath(path)
}
