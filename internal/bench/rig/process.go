// Package rig runs the servers of a benchmark: on their own CPUs, with an
// account of what they use, and on a quiet disk.
package rig

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const startTimeout = time.Minute

// SplitCPUs divides the usable CPUs between the servers and the client. Both
// are nil where there is one CPU, or no way to pin.
func SplitCPUs() (server, client []int) {
	cpus := usableCPUs()
	if len(cpus) < 2 {
		return nil, nil
	}
	return cpus[:len(cpus)/2], cpus[len(cpus)/2:]
}

// Command describes a server to start.
type Command struct {
	// Program is empty for this one.
	Program string
	Args    []string
	// Env has all the GALGO_* and IGGY_* variables that the server sees.
	Env []string
	Dir string
	// CPUs confines it, unless nil.
	CPUs []int
	// Listeners is how many "listening on URL" lines to wait for.
	Listeners int
	// Log gets the rest of what it prints.
	Log io.Writer
}

// Process is a running server.
type Process struct {
	// URLs are those of its listeners, in the order that it named them.
	URLs []string
	cmd  *exec.Cmd
	cpus []int
	// silent is closed when the process has closed its output.
	silent chan struct{}
}

// Start returns once the server has all its listeners.
func Start(ctx context.Context, c Command) (_ *Process, err error) {
	if c.Program == "" {
		if c.Program, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	p := &Process{cmd: exec.Command(c.Program, c.Args...), cpus: c.CPUs, silent: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "GALGO_") || strings.HasPrefix(entry, "IGGY_")
	})
	p.cmd.Env, p.cmd.Dir = slices.Concat(inherited, c.Env), c.Dir
	dieWithParent(p.cmd)
	output, err := p.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	p.cmd.Stdout = p.cmd.Stderr
	if err := onCPUs(c.CPUs, p.cmd.Start); err != nil {
		return nil, err
	}
	listening := make(chan []string, 1)
	go p.relay(output, c.Log, c.Listeners, listening)
	if c.Listeners == 0 {
		return p, nil
	}

	name := filepath.Base(c.Program) + " " + c.Args[0]
	select {
	case p.URLs = <-listening:
		return p, nil
	case <-p.silent:
		err = fmt.Errorf("`%s` ended before it listened", name)
	case <-time.After(startTimeout):
		err = fmt.Errorf("`%s` did not listen within %v", name, startTimeout)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	p.Kill()
	return nil, err
}

func (p *Process) relay(output io.Reader, log io.Writer, listeners int, listening chan<- []string) {
	defer close(p.silent)
	var urls []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		url, found := strings.CutPrefix(lines.Text(), "listening on ")
		if !found || len(urls) == listeners {
			fmt.Fprintln(log, lines.Text())
			continue
		}
		if urls = append(urls, url); len(urls) == listeners {
			listening <- urls
		}
	}
	_, _ = io.Copy(log, output) // what follows a line too long to scan
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// CheckCPUs fails if a thread has left the CPUs that the process was given, as
// those of a server that pins its own may.
func (p *Process) CheckCPUs() error {
	if len(p.cpus) == 0 {
		return nil
	}
	return checkThreads(p.PID(), p.cpus)
}

// Ended is closed once the process has ended.
func (p *Process) Ended() <-chan struct{} { return p.silent }

// Wait reaps a process that ends by itself, or kills it when ctx ends.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.silent:
		return p.cmd.Wait()
	case <-ctx.Done():
		p.Kill()
		return context.Cause(ctx)
	}
}

// Kill ends and reaps the process. Its data is not worth a clean stop.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.silent
	_ = p.cmd.Wait()
}
