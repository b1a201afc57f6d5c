package plugins

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// outputGrace bounds the wait for pipes that something outside the process group keeps open.
const outputGrace = time.Second

// child is a process group. It is go-plugin's runner, so that its signals,
// descriptors and output are ours to handle.
type child struct {
	cmd *exec.Cmd
	log *log
	// greeted is closed once greeting has the first line of standard output, or never will.
	greeted  chan struct{}
	greeting string
	// exited is closed once the group has been killed and its output logged.
	exited chan struct{}

	mu     sync.Mutex
	reaped bool
	// cause is why the broker killed it, or else how it ended.
	cause error
}

// Start leaves no process if it fails.
func (c *child) Start(context.Context) error {
	var pipes [3]struct{ read, write *os.File }
	stdout, stderr, lifeline := &pipes[0], &pipes[1], &pipes[2]
	closeAll := func() {
		for _, pipe := range pipes {
			pipe.read.Close()
			pipe.write.Close()
		}
	}
	var err error
	for i := 0; i < len(pipes) && err == nil; i++ {
		pipes[i].read, pipes[i].write, err = os.Pipe()
	}
	if err != nil {
		closeAll()
		return err
	}
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr, c.cmd.ExtraFiles = nil, stdout.write, stderr.write, []*os.File{lifeline.read}
	c.cmd.SysProcAttr = groupAttributes()

	started := make(chan error)
	go func() {
		// The parent's death, as the kernel sees it, is that of the thread that forked.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(c.exited)
		defer closeAll()
		if err := c.cmd.Start(); err != nil {
			started <- err
			return
		}
		killAtEnd(lifeline.read, c.cmd.Process.Pid)
		started <- errors.Join(stdout.write.Close(), stderr.write.Close(), lifeline.read.Close())
		c.attend(stdout.read, stderr.read)
	}()
	return <-started
}

// attend logs the output until the process ends, and then ends the rest of its group.
func (c *child) attend(stdout, stderr *os.File) {
	var reading sync.WaitGroup
	reading.Go(func() { c.log.copy(bufio.NewReaderSize(stderr, maxLine)) })
	reading.Go(func() {
		lines := bufio.NewReaderSize(stdout, maxLine)
		line, _, _ := lines.ReadLine()
		c.greeting = string(line)
		close(c.greeted)
		c.log.copy(lines)
	})
	_ = c.cmd.Wait() // its state says more
	c.kill(&exitError{c.cmd.ProcessState.String()})
	c.mu.Lock()
	c.reaped = true
	c.mu.Unlock()
	_ = stdout.SetReadDeadline(time.Now().Add(outputGrace))
	_ = stderr.SetReadDeadline(time.Now().Add(outputGrace))
	reading.Wait()
}

// exitError is the cause of an end that the broker did not ask for.
type exitError struct{ state string }

func (e *exitError) Error() string { return "ended with " + e.state }

// kill does not wait. The first cause counts.
func (c *child) kill(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause == nil {
		c.cause = cause
	}
	if !c.reaped { // later its id may be another's
		_ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL)
		_ = c.cmd.Process.Kill() // in case it has left its group
	}
}

// epitaph says, once the child has exited, why.
func (c *child) epitaph() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if words := c.log.lastWords(); words != "" {
		return fmt.Errorf("%w, after writing %.300q", c.cause, words)
	}
	return c.cause
}

// Stdout has only the greeting. Stderr is empty: go-plugin's reader of it would
// hide plain lines, and panics on some JSON.
func (c *child) Stdout() io.ReadCloser { return io.NopCloser(&greetingReader{child: c}) }
func (c *child) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

type greetingReader struct {
	child *child
	rest  io.Reader
}

func (g *greetingReader) Read(into []byte) (int, error) {
	if g.rest == nil {
		<-g.child.greeted
		g.rest = strings.NewReader(g.child.greeting)
	}
	return g.rest.Read(into)
}

func (c *child) Wait(context.Context) error {
	<-c.exited
	return nil
}

// Kill is left to launch, which knows the cause.
func (*child) Kill(context.Context) error      { return nil }
func (*child) Diagnose(context.Context) string { return "" }
func (c *child) Name() string                  { return c.cmd.Path }
func (c *child) ID() string                    { return strconv.Itoa(c.cmd.Process.Pid) }

func (*child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

func (*child) PluginToHost(network, address string) (string, string, error) {
	if network != "unix" {
		return "", "", errors.New("it must listen on a Unix socket")
	}
	return network, address, nil
}
