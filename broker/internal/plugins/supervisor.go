package plugins

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// supervisor is the [module.Module] of an instance that runs as a process.
type supervisor struct {
	host     module.Host
	program  Program
	settings checked
	counter  module.Counter

	// current is nil while no process is serving.
	current  atomic.Pointer[run]
	restarts atomic.Int64
	// watched is set from a successful Start until Stop.
	watched  atomic.Bool
	life     context.Context
	retire   context.CancelFunc
	watching sync.WaitGroup
}

// run is a process, and what the broker serves it.
type run struct {
	*process
	services *services
	pinging  sync.WaitGroup
	since    time.Time
}

func newSupervisor(host module.Host, program Program, settings checked) (*supervisor, error) {
	counter, err := host.Metrics().Counter("plugin_restarts_total", "Times that the module's process was started again.")
	s := &supervisor{host: host, program: program, settings: settings, counter: counter}
	s.life, s.retire = context.WithCancel(context.Background())
	return s, err
}

// Start does not try again: what fails now is for the operator to mend.
func (s *supervisor) Start(ctx context.Context) error {
	r, err := s.begin(ctx)
	if err != nil {
		return err
	}
	s.publish(r)
	s.watched.Store(true)
	s.watching.Go(func() { s.watch(r) })
	return nil
}

func (s *supervisor) begin(ctx context.Context) (*run, error) {
	p, err := launch(ctx, s.program, s.host.Logger())
	if err != nil {
		return nil, err
	}
	p.confide(s.settings.values)
	r := &run{process: p}
	if r.services, err = serve(s.host, p.dir); err != nil {
		p.close()
		return nil, err
	}
	starting, cancel := context.WithTimeout(ctx, limits.Start)
	defer cancel()
	_, err = p.plugin.Start(starting, &pluginv1.StartRequest{
		Values: bridge.EncodeValues(s.settings.values), LogLevel: s.logLevel(),
		HostSocket: r.services.hostSocket, StreamSocket: r.services.streams.Addr().String(),
	})
	r.since = time.Now()
	if err != nil {
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			err = fmt.Errorf("%v did not start within %v", s.program, limits.Start)
		}
		err = p.explain(err)
		unwinding, cancel := context.WithTimeout(ctx, limits.Hurry)
		defer cancel()
		_, _ = p.plugin.Stop(unwinding, &pluginv1.StopRequest{})
		s.end(r)
		return nil, err
	}
	r.pinging.Go(func() { s.ping(p) })
	return r, nil
}

func (s *supervisor) logLevel() string { return s.host.Logger().GetLevel().String() }

func (s *supervisor) publish(r *run) {
	s.current.Store(r)
	r.services.goLive()
}

// ping kills a process that has stopped answering, and returns once it has exited.
func (s *supervisor) ping(p *process) {
	for {
		select {
		case <-p.exited:
			return
		case <-time.After(limits.PingPause):
		}
		ctx, cancel := context.WithTimeout(context.Background(), limits.Ping)
		_, err := p.plugin.Ping(ctx, &pluginv1.PingRequest{LogLevel: s.logLevel()})
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			p.kill(fmt.Errorf("was killed for not answering within %v", limits.Ping))
		} else if err != nil && (!errors.Is(err, bridge.ErrUnreachable) || !p.awaitExit()) {
			p.kill(fmt.Errorf("was killed for failing a health check: %w", err))
		}
	}
}

// end takes back all that a process had.
func (s *supervisor) end(r *run) {
	r.close()
	r.pinging.Wait()
	r.services.close()
	if host, can := s.host.(interface{ ForgetListeners() }); can {
		host.ForgetListeners()
	}
}

// watch replaces each process that ends, until Stop.
func (s *supervisor) watch(r *run) {
	for pause := limits.MinPause; ; {
		select {
		case <-r.exited:
		case <-s.life.Done():
			return
		}
		s.current.Store(nil)
		s.end(r)
		r.services.zeroGauges()
		if time.Since(r.since) >= limits.Stable {
			pause = limits.MinPause
		}
		for err := fmt.Errorf("%v %w", s.program, r.epitaph()); err != nil; pause = min(2*pause, limits.MaxPause) {
			if s.life.Err() != nil {
				return
			}
			s.host.ReportHealth(err)
			s.host.Logger().Error("the module is down, and will be started again", "error", err, "pause", pause)
			select {
			case <-time.After(pause):
			case <-s.life.Done():
				return
			}
			s.restarts.Add(1)
			s.counter.Add(1)
			r, err = s.begin(s.life)
		}
		s.publish(r)
		s.host.Logger().Info("the module is up again", "pid", r.cmd.Process.Pid)
	}
}

// Stop lets the module finish, and then kills its process group.
func (s *supervisor) Stop(ctx context.Context) error {
	s.retire()
	s.watching.Wait()
	s.watched.Store(false)
	r := s.current.Swap(nil)
	if r == nil {
		return nil
	}
	defer s.end(r)
	ctx, cancel := context.WithTimeout(ctx, limits.Stop)
	defer cancel()
	// The call outlasts ctx, as a compiled-in module's Stop would.
	call, giveUp := context.WithCancel(context.Background())
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		last, cancel := context.WithTimeout(call, limits.Hurry)
		defer cancel()
		_, _ = r.plugin.Stop(last, &pluginv1.StopRequest{Hurry: true})
		<-last.Done()
		giveUp()
	})()
	_, err := r.plugin.Stop(call, &pluginv1.StopRequest{})
	switch {
	case err != nil && call.Err() != nil:
		return fmt.Errorf("%v did not stop in time, and was killed", s.program)
	case errors.Is(err, bridge.ErrUnreachable):
		s.host.Logger().Warn("the module ended before it had stopped", "error", r.explain(err))
		return nil
	}
	return err
}

// Process describes the instance's process.
func (s *supervisor) Process() *wire.ProcessStatus {
	status := &wire.ProcessStatus{State: "stopped", Restarts: int(s.restarts.Load())}
	if r := s.current.Load(); r != nil {
		status.State, status.PID = "running", r.cmd.Process.Pid
	} else if s.watched.Load() {
		status.State = "restarting"
	}
	return status
}

// serving returns the process to call, or an error that invites another try.
func (s *supervisor) serving() (*run, error) {
	if r := s.current.Load(); r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("%v is down: %w", s.program, wire.StatusNotAccepted)
}

// call makes one call within limit. If no answer comes, its error wraps unanswered.
func call[Response any](ctx context.Context, s *supervisor, limit time.Duration, unanswered wire.Status, send func(context.Context, *run) (*Response, error)) (*Response, error) {
	r, err := s.serving()
	if err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	response, err := send(bounded, r)
	if errors.Is(err, bridge.ErrUnreachable) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) && ctx.Err() == nil {
		s.host.Logger().Warn("the plugin gave no answer to a call", "error", err)
		err = fmt.Errorf("%v gave no answer: %w: %w", s.program, err, unanswered)
	}
	return response, err
}
