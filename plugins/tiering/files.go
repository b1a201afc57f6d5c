package tiering

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
)

const copyBuffer = 256 << 10

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func makeDir(name string) error {
	if err := os.Mkdir(name, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// writeSynced fills a file with exactly size bytes of body.
func writeSynced(name string, body io.Reader, size int64) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	// The wrapper hides the file's ReadFrom, which would ignore the buffer.
	written, err := io.CopyBuffer(struct{ io.Writer }{file}, io.LimitReader(body, size), make([]byte, min(size, copyBuffer)+1))
	if err == nil && written < size {
		err = io.ErrUnexpectedEOF
	}
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func syncDir(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network file systems have no such call, as their renames are durable.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// reader ends with its context.
type reader struct {
	ctx    context.Context
	source io.Reader
}

func (r reader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.source.Read(p)
}
