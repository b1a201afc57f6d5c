package build

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// cleanUpTime is how long an interrupted go command has to end by itself.
const cleanUpTime = 5 * time.Second

// workspace is the temporary Go module of one build.
type workspace struct {
	dir      string
	progress io.Writer
	env      []string

	// The rest is set by require.
	galgo    source
	galgoDir string
	locals   []*localModule
}

func newWorkspace(progress io.Writer) (*workspace, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, fmt.Errorf("a custom build needs the Go toolchain: %w", err)
	}
	dir, err := os.MkdirTemp("", "galgo-build-")
	if err != nil {
		return nil, err
	}
	// A later entry wins, so the user may turn cgo on, but not a workspace.
	env := slices.Concat([]string{"CGO_ENABLED=0"}, os.Environ(), []string{"GOWORK=off", "GO111MODULE=on"})
	return &workspace{dir: dir, progress: progress, env: env}, nil
}

// run returns the go command's standard output. Its messages, the compiler's
// among them, go to the user as they are.
func (w *workspace) run(ctx context.Context, args ...string) ([]byte, error) {
	return w.runWith(ctx, nil, args...)
}

func (w *workspace) runWith(ctx context.Context, env []string, args ...string) ([]byte, error) {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.Env = w.dir, slices.Concat(w.env, env, []string{"PWD=" + w.dir})
	cmd.Stdout, cmd.Stderr = &output, &wholePaths{out: w.progress, dir: w.dir}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, cleanUpTime
	if err := cmd.Run(); err != nil {
		return output.Bytes(), fmt.Errorf("`go %s` failed, and nothing was written: %w", args[0], err)
	}
	return output.Bytes(), nil
}

func (w *workspace) write(name string, content []byte) error {
	path := filepath.Join(w.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// wholePaths makes the positions in the compiler's messages absolute. The go
// command gives them from its working directory, which the user never sees.
type wholePaths struct {
	out     io.Writer
	dir     string
	partial []byte
}

const maxHeldLine = 64 << 10

func (p *wholePaths) Write(text []byte) (int, error) {
	for piece := range bytes.Lines(text) {
		p.partial = append(p.partial, piece...)
		if !bytes.HasSuffix(piece, []byte("\n")) && len(p.partial) < maxHeldLine {
			continue
		}
		line := string(p.partial)
		if path, rest, ok := bytes.Cut(p.partial, []byte(":")); ok && bytes.HasPrefix(path, []byte("../")) {
			line = filepath.Join(p.dir, string(path)) + ":" + string(rest)
		}
		p.partial = p.partial[:0]
		_, _ = io.WriteString(p.out, line) // a closed terminal need not fail the build
	}
	return len(text), nil
}
