// Package tiering has the object store that keeps sealed segments in a
// directory. The one for S3 is package s3, so that a build can do without it.
package tiering

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/galgo-mq/galgo/plugins/tiering/internal/keys"
	"github.com/galgo-mq/galgo/sdk/module"
)

// Dir returns the module of `tiering "dir"` blocks.
func Dir() module.Factory {
	return module.NewTiering("dir", "Keeps sealed segments in a directory, such as a mounted archive.",
		func() *DirConfig { return new(DirConfig) },
		func(host module.Host, settings *DirConfig) (module.ObjectStore, error) {
			return &dirStore{host: host, root: settings.Path}, nil
		})
}

// DirConfig holds the settings of a `tiering "dir"` block.
type DirConfig struct {
	Path string `setting:"path" help:"The archive's directory, which the first start creates. Every node of a cluster must see the same files in it."`
}

// Validate checks the settings' form.
func (c *DirConfig) Validate() error {
	if strings.TrimSpace(c.Path) == "" {
		return &module.SettingError{Key: "path", Err: errors.New("is required")}
	}
	return nil
}

// dirStore keeps each object in the file that its key names. Several brokers may
// share the directory, so nothing here relies on a lock.
type dirStore struct {
	host    module.Host
	root    string
	stop    context.CancelFunc
	keeping sync.WaitGroup
}

func (d *dirStore) file(key string) string { return filepath.Join(d.root, key) }

func (d *dirStore) Put(ctx context.Context, key string, body io.Reader, size int64) error {
	if err := d.admit(ctx, keys.CheckRange(key, 0, size)); err != nil {
		return err
	}
	if err := makeDir(d.file(incomingDir)); err != nil {
		return err
	}
	temporary := d.file(path.Join(incomingDir, rand.Text()))
	defer os.Remove(temporary)
	if err := writeSynced(temporary, reader{ctx, body}, size); err != nil {
		return fmt.Errorf("storing %s: %w", key, err)
	}
	if err := d.place(temporary, key); err != nil {
		d.prune(key)
		return err
	}
	// All of them, as another Put may have made one and not synced it yet.
	for dir := key; dir != "."; {
		dir = path.Dir(dir)
		// One that is gone has had the object deleted from it.
		if err := syncDir(d.file(dir)); err != nil && !absent(err) {
			return err
		}
	}
	return d.mounted()
}

// placeAttempts bounds the race with deletions, which remove empty directories.
const placeAttempts = 64

func (d *dirStore) place(temporary, key string) (err error) {
	for range placeAttempts {
		if err = d.makeParents(key); err == nil {
			err = os.Rename(temporary, d.file(key))
		}
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}

// makeParents never makes the root, as os.MkdirAll would.
func (d *dirStore) makeParents(key string) error {
	for i, c := range key {
		if c == '/' {
			if err := makeDir(d.file(key[:i])); err != nil {
				return err
			}
		}
	}
	return nil
}

// prune removes the directories above key that are empty.
func (d *dirStore) prune(key string) {
	for dir := path.Dir(key); dir != "."; dir = path.Dir(dir) {
		if err := syscall.Rmdir(d.file(dir)); err != nil && !absent(err) {
			return
		}
	}
}

func (d *dirStore) Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if err := d.admit(ctx, keys.CheckRange(key, offset, length)); err != nil {
		return nil, err
	}
	file, err := os.Open(d.file(key))
	if absent(err) {
		return nil, d.missing(key)
	} else if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = d.missing(key)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	offset = min(offset, info.Size())
	return struct {
		io.Reader
		io.Closer
	}{reader{ctx, io.NewSectionReader(file, offset, min(length, info.Size()-offset))}, file}, nil
}

func (d *dirStore) missing(key string) error {
	if err := d.mounted(); err != nil {
		return err
	}
	return fmt.Errorf("%s: %w", d.file(key), module.ErrNoObject)
}

func (d *dirStore) Delete(ctx context.Context, key string) error {
	if err := d.admit(ctx, keys.Check(key)); err != nil {
		return err
	}
	if info, err := os.Lstat(d.file(key)); err == nil && info.IsDir() {
		return nil
	}
	if err := os.Remove(d.file(key)); err != nil && !absent(err) {
		return err
	}
	// The broker forgets an object that it has deleted, so none may come back.
	if err := syncDir(d.file(path.Dir(key))); err != nil && !absent(err) {
		return err
	}
	d.prune(key)
	return d.mounted()
}

// admit says why a call may not begin, given the verdict on its arguments.
func (d *dirStore) admit(ctx context.Context, verdict error) error {
	if err := errors.Join(verdict, ctx.Err()); err != nil {
		return err
	}
	return d.mounted()
}
