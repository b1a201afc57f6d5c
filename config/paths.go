package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const maxFiles = 256

// filesAt returns path or, if it is a directory, its *.hcl files in name order.
// Hidden ones are left out, as editors and Kubernetes keep copies in those.
func filesAt(path string) ([]string, error) {
	if path == "" {
		return nil, nil
	}
	if !isDirectory(path) {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration directory: %w", err)
	}
	var files []string
	for _, entry := range entries {
		name, file := entry.Name(), filepath.Join(path, entry.Name())
		if strings.HasPrefix(name, ".") || !strings.EqualFold(filepath.Ext(name), ".hcl") {
			continue
		}
		if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", file)
		}
		files = append(files, file)
	}
	switch {
	case len(files) == 0:
		// A volume that failed to mount must not start a broker with the defaults.
		return nil, fmt.Errorf("the configuration directory %s has no *.hcl file", path)
	case len(files) > maxFiles:
		return nil, fmt.Errorf("the configuration directory %s has more files than the limit of %d", path, maxFiles)
	}
	return files, nil
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
