package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/galgo-mq/galgo/internal/bench/rig"
)

const galgoModule = "github.com/galgo-mq/galgo"

// run is a plan under way.
type run struct {
	*plan
	log     io.Writer
	scratch string
	// oneCore and twoCores are for the servers. They are nil if nothing is pinned.
	oneCore, twoCores []int
	results           results
}

// carryOut leaves no process or temporary file behind. It goes on after a trial
// that fails, and reports what it has even if interrupted.
func (p *plan) carryOut(ctx context.Context, out, log io.Writer) (err error) {
	if p.saved != "" {
		saved, err := readResults(p.saved)
		if err != nil {
			return err
		}
		return saved.publish(out, p.out)
	}
	for _, dir := range []string{p.out, p.profiles} {
		if err := os.MkdirAll(cmp.Or(dir, "."), 0o755); err != nil {
			return err
		}
	}
	r := &run{plan: p, log: log}
	if r.scratch, err = makeScratch(p.dir); err != nil {
		return fmt.Errorf("%w; name a writable directory with --dir", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.scratch)) }()
	if err := r.prepare(ctx); err != nil {
		return err
	}

	start := time.Now()
	for _, s := range sections {
		if !isChosen(p.sections, s.name) {
			continue
		}
		trials := s.trials(r)
		for _, t := range trials {
			if err := r.hold(ctx, s.name, t); err != nil && ctx.Err() == nil {
				fmt.Fprintln(log, "failed:", err)
				r.results.Failures = append(r.results.Failures, err.Error())
			}
		}
		if trials != nil {
			fmt.Fprintf(log, "%s ended at %v\n", s.name, time.Since(start).Round(time.Second))
		}
	}
	switch {
	case ctx.Err() != nil:
		r.results.Failures = append(r.results.Failures, "interrupted")
	case len(r.results.Series)+len(r.results.Failures) == 0:
		return errors.New("the chosen sections have none of the chosen loads")
	}
	if err := r.results.publish(out, p.out); err != nil || r.results.Failures == nil {
		return err
	}
	return errors.New(strings.Join(r.results.Failures, "; "))
}

func makeScratch(parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, "galgo-bench-")
	if err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}

// prepare builds Galgo while it has all CPUs, and then gives the load one.
func (r *run) prepare(ctx context.Context) (err error) {
	if r.galgo == "" {
		if r.galgo, err = buildGalgo(ctx, r.scratch, r.log); err != nil {
			return fmt.Errorf("building galgo: %w; run this in the repository, or give --galgo", err)
		}
	}
	placement := "not pinned"
	if servers, loads := rig.SplitCPUs(); servers != nil && !r.noPin {
		r.oneCore, r.twoCores = servers[:1], []int{servers[0], servers[len(servers)-1]}
		if len(servers) == 1 {
			r.twoCores[1] = loads[0]
		}
		placement = fmt.Sprintf("servers on %v, or %v for two cores; load on %v", r.oneCore, r.twoCores, loads[:1])
		err = rig.PinSelf(loads[:1])
	}
	r.results.Conditions = r.conditions(ctx, placement)
	return err
}

func buildGalgo(ctx context.Context, dir string, log io.Writer) (string, error) {
	list := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", galgoModule)
	list.Stderr = log
	root, err := list.Output()
	if err != nil {
		return "", err
	}
	program := filepath.Join(dir, "galgo")
	build := exec.CommandContext(ctx, "go", "build", "-o", program, "./cmd/galgo")
	build.Dir, build.Stderr = strings.TrimSpace(string(root)), log
	return program, build.Run()
}
