package producecmd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"

	"github.com/galgo-mq/galgo/cmd/cli/internal/kit"
)

const standardInput = "-"

// input is the files to send, in order.
type input struct {
	names []string
	stdin io.Reader
	// size is that of them all, or 0 if it is unknown.
	size int64
	read atomic.Int64
}

// newInput finds a mistyped name before anything is sent.
func newInput(names []string, stdin io.Reader) (*input, error) {
	if len(names) == 0 {
		names = []string{standardInput}
	}
	if first := slices.Index(names, standardInput); first >= 0 && slices.Contains(names[first+1:], standardInput) {
		return nil, kit.Usagef("standard input (-) can be read only once")
	}
	in, sized := &input{names: names, stdin: stdin}, true
	for _, name := range names {
		info, err := in.check(name)
		if err != nil {
			return nil, err
		}
		if sized = sized && info != nil && info.Mode().IsRegular(); sized {
			in.size += info.Size()
		} else {
			in.size = 0
		}
	}
	return in, nil
}

// check returns no information for a standard input that is not a file.
func (in *input) check(name string) (fs.FileInfo, error) {
	if name == standardInput {
		if file, ok := in.stdin.(*os.File); ok {
			return file.Stat()
		}
		return nil, nil
	}
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no file %q; to send those words as a message, pipe them in with echo", name)
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory; name the files in it", name)
	case !info.Mode().IsRegular():
		return info, nil // to open a pipe and close it again would end its writer
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	return info, file.Close()
}

func (in *input) isTyped() bool {
	return slices.Contains(in.names, standardInput) && kit.IsTyped(in.stdin)
}

// with opens a file for as long as use runs.
func (in *input) with(name string, use func(io.Reader) error) error {
	if name == standardInput {
		return use(counted{in.stdin, &in.read})
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(counted{file, &in.read})
}

type counted struct {
	from  io.Reader
	total *atomic.Int64
}

func (c counted) Read(into []byte) (int, error) {
	n, err := c.from.Read(into)
	c.total.Add(int64(n))
	return n, err
}
