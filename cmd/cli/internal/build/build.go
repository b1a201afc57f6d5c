// Package build makes a custom Galgo: it writes a main that lists the chosen
// modules, and compiles it with the user's Go toolchain.
//
// All work happens in a temporary Go module. What the user asked for appears
// only at the end, and whole.
package build

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// galgoModule is Galgo's own module path.
const galgoModule = "github.com/galgo-mq/galgo"

// Request describes a build.
type Request struct {
	With []With
	// Without holds names such as "transport.quic".
	Without []string
	// Output is the binary's path. If it is empty, none is made.
	Output string
	// Keep, unless empty, is a directory that gets the main, go.mod and go.sum.
	Keep string
	// Progress gets a line for each step, and all that the go command says.
	Progress io.Writer
}

// Run makes the build, and returns the names of the modules in it.
func Run(ctx context.Context, request Request) ([]string, error) {
	if err := errors.Join(checkOutput(request.Output), checkKeep(request.Keep)); err != nil {
		return nil, err
	}
	galgo, extras, err := locate(request.With)
	if err != nil {
		return nil, err
	}
	w, err := newWorkspace(request.Progress)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(w.dir)
	if err := w.require(ctx, galgo, extras); err != nil {
		return nil, err
	}
	standard, err := standardFactories(w.galgoDir)
	if err != nil {
		return nil, err
	}
	added, err := w.addedFactories(ctx, extras)
	if err != nil {
		return nil, err
	}
	chosen, err := choose(standard, added, request.Without)
	if err != nil {
		return nil, err
	}
	if err := w.writeMain(ctx, chosen, request.Keep != ""); err != nil {
		return nil, err
	}
	if request.Output != "" {
		if err := w.compile(ctx, request.Output); err != nil {
			return nil, err
		}
	}
	if request.Keep != "" {
		if err := w.keep(request.Keep); err != nil {
			return nil, fmt.Errorf("--keep: %w", err)
		}
	}
	return idsOf(chosen), nil
}

// checkOutput lets a build replace a program, and nothing else.
func checkOutput(path string) error {
	if path == "" {
		return nil
	}
	switch existing, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("-o %s: there is no directory %s", path, filepath.Dir(path))
		}
	case err != nil:
		return fmt.Errorf("-o: %w", err)
	case existing.IsDir():
		return fmt.Errorf("-o %s is a directory; name the file to make, such as %s", path, filepath.Join(path, "galgo"))
	case !existing.Mode().IsRegular() || existing.Size() > 0 && existing.Mode()&0o111 == 0:
		return fmt.Errorf("-o %s exists and is not a program; name another file", path)
	}
	return nil
}

// compile builds beside output and renames, so that a failure leaves the old
// binary as it was, and a broker that runs from it is not disturbed.
func (w *workspace) compile(ctx context.Context, output string) error {
	output, err := filepath.Abs(output)
	if err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(output), ".galgo-build-")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", output, errors.Unwrap(err))
	}
	defer os.RemoveAll(staging)
	staged := filepath.Join(staging, "galgo")
	fmt.Fprintln(w.progress, "compiling")
	if _, err := w.run(ctx, "build", "-mod=readonly", "-buildvcs=false", "-o", staged, "."); err != nil {
		return err
	}
	return os.Rename(staged, output)
}
