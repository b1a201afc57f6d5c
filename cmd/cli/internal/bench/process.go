package bench

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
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

// RestartOn replaces this process with the same program, given args and
// confined to cpus. It returns only if that fails.
func RestartOn(cpus []int, args []string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return onCPUs(cpus, func() error { return replaceProcess(program, args) })
}

// process is this program, run again as a server.
type process struct {
	cmd *exec.Cmd
	// urls are those of its listeners, in the order of their blocks.
	urls []string
	// silent is closed when the process has closed its standard error.
	silent chan struct{}
}

// startProcess returns once the child has that many listeners. What it logs goes
// to log, and it sees no GALGO_* variable but those in env.
func startProcess(ctx context.Context, cpus []int, log io.Writer, env []string, listeners int, args ...string) (*process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(program, args...), silent: make(chan struct{})}
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GALGO_") })
	p.cmd.Env = slices.Concat(inherited, env)
	dieWithParent(p.cmd)
	stderr, err := p.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := onCPUs(cpus, p.cmd.Start); err != nil {
		return nil, err
	}
	listening := make(chan []string, 1)
	go p.relay(stderr, log, listeners, listening)

	select {
	case p.urls = <-listening:
		return p, nil
	case <-p.silent:
		err = fmt.Errorf("`galgo %s` ended before it listened", args[0])
	case <-time.After(startTimeout):
		err = fmt.Errorf("`galgo %s` did not listen within %v", args[0], startTimeout)
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	p.kill()
	return nil, err
}

func (p *process) relay(stderr io.Reader, log io.Writer, listeners int, listening chan<- []string) {
	defer close(p.silent)
	var urls []string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		url, found := strings.CutPrefix(lines.Text(), "listening on ")
		if !found || len(urls) == listeners {
			fmt.Fprintln(log, lines.Text())
			continue
		}
		if urls = append(urls, url); len(urls) == listeners {
			listening <- urls
		}
	}
}

// kill ends and reaps the process. Its data is not worth a clean stop.
func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.silent
	_ = p.cmd.Wait()
}
