package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// trialRestartPause leaves time to look at a cluster that lacks a node.
const trialRestartPause = 10 * time.Second

// trialNode is this program, run again as one node of a trial.
type trialNode struct {
	name  string
	args  []string
	say   func(line string)
	ready func()
}

// keepRunning returns when ctx has ended and the node has stopped, or if it cannot start.
func (n *trialNode) keepRunning(ctx context.Context) error {
	for first := true; ; first = false {
		listened, err := n.run(ctx)
		switch {
		case ctx.Err() != nil && (err == nil || !listened):
			return nil
		case ctx.Err() != nil:
			return fmt.Errorf("node %s did not stop cleanly: %w", n.name, err)
		case first && !listened && err != nil:
			return fmt.Errorf("node %s did not start: %w", n.name, err)
		case err != nil:
			n.say(err.Error())
		}
		n.say(fmt.Sprint("starting again in ", trialRestartPause))
		select {
		case <-time.After(trialRestartPause):
		case <-ctx.Done():
			return nil
		}
	}
}

func (n *trialNode) run(ctx context.Context) (listened bool, _ error) {
	program, err := os.Executable()
	if err != nil {
		return false, err
	}
	child := exec.Command(program, n.args...)
	child.SysProcAttr = trialAttributes()
	output, err := child.StderrPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return false, err
	}
	// SIGINT, which a node that also got it from the terminal takes for the same request.
	defer context.AfterFunc(ctx, func() { _ = child.Process.Signal(os.Interrupt) })()
	n.say(fmt.Sprint("process ", child.Process.Pid))
	for lines := bufio.NewReader(output); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return listened, child.Wait()
		}
		if n.say(string(line)); strings.HasPrefix(string(line), "listening on ") {
			listened = true
			n.ready()
		}
	}
}
