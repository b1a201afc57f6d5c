package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/galgo-mq/galgo/internal/bench/load"
	"github.com/galgo-mq/galgo/internal/bench/rig"
)

// trial is a comparison of its first contender with the others.
type trial struct {
	contenders []contender
	// fresh gives each round new servers, and does not warm them.
	fresh bool
}

// contender is a server and what is done to it in each round.
type contender struct {
	name  string
	start starter
	turn  turn
}

type (
	starter func(ctx context.Context, dir string) (*server, error)
	turn    func(context.Context, *server) ([]measurement, error)
)

// measurement is a sample, and the name of its load.
type measurement struct {
	load string
	sample
}

// hold gives the contenders turns, in an order that shifts with each round, so
// that a drift in the machine's speed falls on all. Round 0 only warms up.
func (r *run) hold(ctx context.Context, section string, t trial) error {
	servers := make([]*server, len(t.contenders))
	stop := func(i int) {
		if servers[i] != nil {
			servers[i].process.Kill()
			_ = os.RemoveAll(servers[i].dir) // or else with the scratch directory
			servers[i] = nil
		}
	}
	defer func() {
		for i := range servers {
			stop(i)
		}
	}()
	first := 0
	if t.fresh {
		first = 1
	}
	for round := first; round <= r.rounds; round++ {
		taken := make([][]measurement, len(servers))
		for place := range servers {
			i := (round + place) % len(servers)
			c := t.contenders[i]
			var err error
			if servers[i] == nil {
				servers[i], err = r.startServer(ctx, c.start)
			}
			if err == nil {
				taken[i], err = r.takeTurn(ctx, c.turn, servers[i])
			}
			if err != nil {
				return fmt.Errorf("%s, %s: %w", section, c.name, err)
			}
			r.showProgress(section, round, c.name, taken[i])
			if t.fresh {
				stop(i)
			}
		}
		for i, c := range t.contenders {
			if round > 0 {
				r.results.add(section, c.name, taken[i])
			}
		}
	}
	return r.profileEach(ctx, section, t.contenders, servers)
}

func (r *run) startServer(ctx context.Context, start starter) (*server, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	dir, err := os.MkdirTemp(r.scratch, "server-")
	if err != nil {
		return nil, err
	}
	return start(ctx, dir)
}

// takeTurn leaves the machine no work to do during the next one.
func (r *run) takeTurn(ctx context.Context, take turn, s *server) ([]measurement, error) {
	limit := 2*time.Minute + 60*r.duration + 2*r.idleTime
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("a round took over %v", limit))
	defer cancel()
	sizeBefore := rig.DiskUse(s.dir)
	taken, err := take(ctx, s)
	if err != nil {
		return nil, err
	}
	return taken, rig.AwaitRemoval(ctx, s.dir, sizeBefore)
}

func (r *run) showProgress(section string, round int, contender string, taken []measurement) {
	label := "warm-up"
	if round > 0 {
		label = fmt.Sprintf("round %d", round)
	}
	for _, m := range taken {
		figures := fmt.Sprintf("%s msg/s, p50 %s µs, p99 %s µs", number(m.Rate), number(m.P50), number(m.P99))
		if m.Messages == 0 {
			figures = number(m.KBEach) + " KB"
		}
		fmt.Fprintf(r.log, "%s, %s, %s, %s: %s\n", section, m.load, label, contender, figures)
	}
}

// measure runs a pass on a quiet disk, and adds what it cost both sides.
func (s *server) measure(ctx context.Context, name string, pass func() (load.Pass, error)) (measurement, error) {
	pid := s.process.PID()
	if err := errors.Join(rig.Flush(s.dir), rig.ResetPeak(pid)); err != nil {
		return measurement{}, err
	}
	if s.profiler != nil {
		pass = s.profiler.around(ctx, s, name, pass)
	}
	serverCPU, loadCPU := cpuClock(pid), cpuClock(os.Getpid())
	p, err := pass()
	if err != nil {
		return measurement{}, fmt.Errorf("%s: %w", name, err)
	}
	m := measurement{name, sample{Pass: p, ServerCPU: serverCPU() / float64(p.Messages), LoadCPU: loadCPU() / float64(p.Messages)}}
	peak, err := rig.PeakResident(pid)
	m.PeakMB = float64(peak) / 1e6
	return m, errors.Join(err, s.process.CheckCPUs())
}

// cpuClock returns a function that gives the microseconds that pid has used since.
func cpuClock(pid int) func() float64 {
	start, _ := rig.CPUTime(pid) // a server that has died fails its pass
	return func() float64 {
		now, _ := rig.CPUTime(pid)
		return float64(now-start) / 1e3
	}
}
