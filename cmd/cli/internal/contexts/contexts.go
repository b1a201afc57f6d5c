// Package contexts keeps named ways to reach a broker, in a file that only its
// user can read.
package contexts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/galgo-mq/galgo/internal/vfs"
)

const maxFileSize = 1 << 20

// Context is a broker's addresses, and how to log in there.
type Context struct {
	Addr string `json:"addr"`
	Login
	TLS TLS `json:"tls,omitzero"`
}

// Login is who to be: a user with a password, or the holder of a token.
type Login struct {
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
	Token    string `json:"token,omitempty"`
}

// TLS is for encrypted addresses. CA, Cert and Key are paths.
type TLS struct {
	CA         string `json:"ca,omitempty"`
	Cert       string `json:"cert,omitempty"`
	Key        string `json:"key,omitempty"`
	ServerName string `json:"server_name,omitempty"`
}

// File is what has been saved.
type File struct {
	// Current names the context of a command that is given no other broker.
	Current  string             `json:"current,omitempty"`
	Contexts map[string]Context `json:"contexts"`
}

// Names returns those of the contexts, sorted.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.Contexts)) }

// Path returns where the file is, or would be.
func Path() (string, error) {
	dir := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", errors.New("there is no home directory to keep contexts in; set XDG_CONFIG_HOME")
		}
		dir = filepath.Join(home, ".config")
	}
	return filepath.Join(dir, "galgo", "contexts.json"), nil
}

// Load returns an empty File if there is none.
func Load() (*File, error) {
	saved := &File{Contexts: map[string]Context{}}
	path, err := Path()
	if err != nil {
		return saved, nil // with no home, nothing was ever saved
	}
	if _, err := os.Stat(path); err != nil {
		return saved, nil // nor with one that this user cannot enter, as under sudo or a service manager
	}
	content, err := readPrivate(path)
	if err != nil {
		return nil, err
	}
	content = bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\ufeff")))
	// The decoder's own error could quote a part of a password.
	if len(content) > 0 && json.Unmarshal(content, saved) != nil {
		return nil, fmt.Errorf("%s is not the JSON that `galgo context` writes; mend or delete it", path)
	}
	if saved.Contexts == nil {
		saved.Contexts = map[string]Context{}
	}
	return saved, nil
}

func readPrivate(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, err
	case info.Mode().Perm()&0o077 != 0:
		return nil, fmt.Errorf("%s may hold passwords, and other users have access to it; run chmod 600 on it", path)
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	return io.ReadAll(io.LimitReader(file, maxFileSize))
}

// Update saves what change makes of the file, unless it fails. Updates take turns.
func Update(change func(*File) error) error {
	path, err := Path()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX); err != nil {
		return fmt.Errorf("locking %s: %w", dir.Name(), err)
	}
	saved, err := Load()
	if err != nil {
		return err
	}
	if err := change(saved); err != nil {
		return err
	}
	content, err := json.MarshalIndent(saved, "", "  ")
	if err != nil {
		return err
	}
	if len(content) >= maxFileSize {
		return fmt.Errorf("%s would be larger than 1 MiB; delete some contexts", path)
	}
	// A link, as into a repository of dotfiles, stays one.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return vfs.ReplaceFile(vfs.OS{}, path, append(content, '\n'))
}
