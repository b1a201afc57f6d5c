package auth

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

const (
	credentialsFile     = "root-credentials.json"
	maxCredentialsBytes = 4096
)

// credentials is the content of credentialsFile, which the CLI reads too.
type credentials struct {
	Username string `json:"username"`
	Password string `json:"password"`
}

func readCredentials(path string) (credentials, error) {
	file, err := os.Open(path)
	if err != nil {
		return credentials{}, err
	}
	defer file.Close()
	var saved credentials
	// The decoder's own error could quote a part of the password.
	if json.NewDecoder(io.LimitReader(file, maxCredentialsBytes)).Decode(&saved) != nil {
		return credentials{}, errors.New("it is not a JSON object with a username and a password")
	}
	return saved, nil
}

// writeCredentials replaces the file at path, whole or not at all, with one
// that only its owner can read and that survives a power cut.
func writeCredentials(path string, saved credentials) error {
	draft := path + ".tmp"
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := errors.Join(json.NewEncoder(file).Encode(saved), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // Windows cannot sync a directory.
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
