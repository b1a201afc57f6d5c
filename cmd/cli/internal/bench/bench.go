// Package bench measures a broker, alone or in turns with the floor.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/galgo-mq/galgo/internal/bench/load"
)

// Run carries out a valid plan. Results go to out, and progress to log. Whatever
// ends it, it leaves no process, file or stream behind.
func Run(ctx context.Context, plan Plan, out, log io.Writer) (err error) {
	dir, err := os.MkdirTemp(plan.Dir, "galgo-bench-")
	if err != nil {
		return fmt.Errorf("%w; name a writable directory with --dir", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	servers := []*server{{name: "galgo", connect: plan.Connect}}
	if plan.Connect == nil {
		if servers, err = startBroker(ctx, dir, plan, log); err != nil {
			return err
		}
		defer servers[0].process.Kill()
	}
	if plan.Floor {
		floor, err := startFloor(ctx, dir, plan.ServerCPUs, log)
		if err != nil {
			return err
		}
		defer floor.process.Kill()
		servers = append(servers, floor)
	}
	for _, s := range servers {
		if err := s.open(ctx); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.close(ctx)) }()
	}

	if err := describe(ctx, out, plan, servers[0]); err != nil {
		return err
	}
	for _, shape := range plan.Loads {
		results, err := runLoad(ctx, plan, shape, servers, log)
		if err != nil {
			return err
		}
		if err := report(out, shape, results); err != nil {
			return err
		}
	}
	return nil
}

// describe prints the conditions that the figures hold under.
func describe(ctx context.Context, out io.Writer, plan Plan, broker *server) error {
	placement := "not pinned"
	if plan.ServerCPUs != nil {
		placement = fmt.Sprintf("servers on CPUs %v, client on CPUs %v", plan.ServerCPUs, plan.ClientCPUs)
	}
	where := "at " + plan.Addr
	if broker.process != nil {
		resident, err := broker.idleMemory(ctx)
		if err != nil {
			return err
		}
		where = fmt.Sprintf("in its own process, %.1f MB resident when idle", float64(resident)/1e6)
	}
	_, err := fmt.Fprintf(out, "broker: %s\nsystem: %s %s/%s, %s\nrounds: medians of %d, each writing for up to %v or %.0f MB\n",
		where, runtime.Version(), runtime.GOOS, runtime.GOARCH, placement, plan.Rounds, plan.Duration, float64(plan.Volume)/1e6)
	return err
}

// runLoad gives the servers turns, in an order that flips with each round, so
// that a drift in the machine's speed falls on all. Round 0 only warms up.
func runLoad(ctx context.Context, plan Plan, shape load.Shape, servers []*server, log io.Writer) ([]series, error) {
	results := make([]series, len(servers))
	for round := range plan.Rounds + 1 {
		for turn := range servers {
			i := (round + turn) % len(servers)
			s := servers[i]
			write, read, err := s.round(ctx, plan, shape)
			if err != nil {
				return nil, fmt.Errorf("measuring %s: %w", s.name, err)
			}
			label := "warm-up"
			if round > 0 {
				label = fmt.Sprintf("round %d of %d", round, plan.Rounds)
				results[i] = series{s.name, append(results[i].writes, write), append(results[i].reads, read)}
			}
			fmt.Fprintf(log, "%d x %d B, %s: %s wrote %.0f msg/s and read %.0f\n",
				shape.Batch, shape.Size, label, s.name, write.Rate, read.Rate)
		}
	}
	return results, nil
}
