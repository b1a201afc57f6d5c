package htpasswd

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

const maxFileSize = 1 << 20

// readHashes returns the file's hashes, by name.
func readHashes(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	hashes := map[string]string{}
	for i, line := range strings.Split(strings.TrimPrefix(string(content), "\uFEFF"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, rest, _ := strings.Cut(line, ":")
		hash, _, _ := strings.Cut(rest, ":") // a comment may follow
		if _, err := bcrypt.Cost([]byte(hash)); err != nil || name == "" {
			return nil, fmt.Errorf("%s:%d: want NAME:HASH with a bcrypt hash, as `htpasswd -B` writes", path, i+1)
		}
		if _, repeated := hashes[name]; repeated {
			return nil, fmt.Errorf("%s:%d: %q has an earlier line too", path, i+1, name)
		}
		hashes[name] = hash
	}
	return hashes, nil
}
