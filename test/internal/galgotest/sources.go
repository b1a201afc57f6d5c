package galgotest

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
)

// trackSources makes go test's result cache depend on the binary's source. The
// cache sees the directories that a test lists, but not what a child process
// reads, and would otherwise repeat a pass after the broker has changed.
var trackSources = sync.OnceValue(func() error {
	const ourDirs = `{{if and .Module .Module.Main}}{{.Dir}}{{end}}`
	cmd := exec.Command("go", "list", "-deps", "-f", ourDirs, mainPackage)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	dirs, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("listing galgo's packages: %w\n%s", err, &stderr)
	}
	for dir := range strings.Lines(string(dirs)) {
		if _, err := os.ReadDir(strings.TrimSuffix(dir, "\n")); err != nil {
			return err
		}
	}
	return nil
})
