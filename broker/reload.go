package broker

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// reloads lets one reload run at a time, between the modules' start and their stop.
type reloads struct {
	// turn holds a token while a reload may begin.
	turn    chan struct{}
	running atomic.Bool
	closing context.Context
	cancel  context.CancelFunc

	hooks atomic.Pointer[reloadHooks]
	// settings has the broker's own that are in effect. Each instance has its module's.
	settings atomic.Pointer[config.Config]
	// problems are the errors of the last reload.
	problems atomic.Pointer[[]string]
}

type reloadHooks struct {
	load  func() (config.Config, error)
	after func()
}

func (r *reloads) init(settings config.Config) {
	r.turn = make(chan struct{}, 1)
	r.closing, r.cancel = context.WithCancel(context.Background())
	r.hooks.Store(&reloadHooks{})
	r.settings.Store(&settings)
	r.problems.Store(new([]string))
}

func (r *reloads) open() {
	r.turn <- struct{}{}
	r.running.Store(true)
}

// close cuts short a reload that is under way, and waits for it.
func (r *reloads) close() {
	if r.cancel(); r.running.Swap(false) {
		<-r.turn
	}
}

var errNotRunning = errors.New("only a running broker can reload")

func (r *reloads) takeTurn(ctx context.Context) error {
	if !r.running.Load() {
		return errNotRunning
	}
	select {
	case <-r.turn:
		return nil
	case <-r.closing.Done():
		return errNotRunning
	case <-ctx.Done():
		return ctx.Err()
	}
}

// AllowReload lets administrators reload the broker with `galgo reload`, which
// is otherwise refused. load returns the new settings. after, unless nil, is
// called when a reload of any origin may have changed where the broker
// listens. Neither is called concurrently, and neither may call Reload or Stop.
func (b *Broker) AllowReload(load func() (config.Config, error), after func()) {
	b.reloads.hooks.Store(&reloadHooks{load, after})
}

// Reload makes a running broker follow new settings. It restarts only the
// transports and auth modules that differ, and the report names the settings that
// need the broker restarted. The error repeats the report's Errors.
//
// Settings with a mistake change nothing. If a module does not start, those of
// its kind go back to their old settings; ctx does not cut that short. A module's
// old Settings value must stay as it was, so give a changed module a new one.
func (b *Broker) Reload(ctx context.Context, settings config.Config) (wire.ReloadReport, error) {
	return b.reloadFrom(ctx, func() (config.Config, error) { return settings, nil })
}

// Reread is [Broker.Reload] with the settings that [Broker.AllowReload] loads.
func (b *Broker) Reread(ctx context.Context) (wire.ReloadReport, error) {
	load := b.reloads.hooks.Load().load
	if load == nil {
		return wire.ReloadReport{}, errors.New("call AllowReload before Reread")
	}
	return b.reloadFrom(ctx, load)
}

func (b *Broker) reloadFrom(ctx context.Context, load func() (config.Config, error)) (wire.ReloadReport, error) {
	if err := b.reloads.takeTurn(ctx); err != nil {
		return wire.ReloadReport{}, err
	}
	report := b.reload(ctx, load, nil)
	if len(report.Errors) > 0 {
		return report, errors.New(strings.Join(report.Errors, "\n"))
	}
	return report, nil
}

func (n node) Reload(ctx context.Context, via string) (wire.ReloadReport, error) {
	load := n.reloads.hooks.Load().load
	if load == nil {
		return wire.ReloadReport{}, wire.StatusFeatureUnavailable
	}
	if n.reloads.takeTurn(ctx) != nil {
		return wire.ReloadReport{}, wire.StatusNotAccepted
	}
	// Once begun, it outlasts its client's connection, which it may well end.
	return n.reload(context.WithoutCancel(ctx), load, &carrier{id: via, draining: ctx.Done()}), nil
}

// reload has the turn, and gives it back once via, which may be nil, has stopped.
func (b *Broker) reload(ctx context.Context, load func() (config.Config, error), via *carrier) wire.ReloadReport {
	ctx, cancel := context.WithCancel(ctx)
	disarm := context.AfterFunc(b.reloads.closing, cancel)
	report, pending := b.applySettings(ctx, load, via)
	b.conclude(report)
	end := func() {
		disarm()
		cancel()
		b.reloads.turn <- struct{}{}
	}
	if !via.isStopping() {
		end()
		return report
	}
	go func() {
		defer end()
		if via.awaitStop(); pending != nil {
			var late wire.ReloadReport
			pending.finish(ctx, &late)
			b.conclude(late)
		}
	}()
	return report
}

// applySettings returns the swap, if there is one, that has to be finished after the reply.
func (b *Broker) applySettings(ctx context.Context, load func() (config.Config, error), via *carrier) (report wire.ReloadReport, pending *swap) {
	next, err := load()
	var plan *reloadPlan
	if err == nil {
		plan, err = b.planReload(next)
	}
	if err != nil {
		return wire.ReloadReport{Errors: append(strings.Split(err.Error(), "\n"), "nothing was changed")}, nil
	}
	report.Applied, report.NeedsRestart = plan.live, plan.needsRestart
	b.reloads.settings.Store(&plan.settings)
	b.services.Dispatcher.Policy.Set(plan.settings.Topics)
	if b.config.Logger == nil {
		b.services.Logger.SetLevel(hclog.LevelFromString(plan.settings.LogLevel))
	}

	plan.auths.run(ctx, &report)
	if len(report.Errors) > 0 && plan.transports.changesAny() {
		// A new listener must not open under other auth modules than the file has.
		report.Errors = append(report.Errors, "the transports were therefore left as they are")
		return report, nil
	}
	plan.transports.via = via
	if plan.transports.run(ctx, &report); len(report.Pending) > 0 {
		return report, plan.transports
	}
	return report, nil
}

// conclude makes a reload's outcome known.
func (b *Broker) conclude(report wire.ReloadReport) {
	log := b.services.Logger
	b.reloads.problems.Store(new(append([]string{}, report.Errors...)))
	if after := b.reloads.hooks.Load().after; after != nil {
		after()
	}
	for _, line := range report.Errors {
		log.Error("reload: " + line)
	}
	if len(report.NeedsRestart) > 0 {
		log.Warn("reload: these keep their old values until the broker is restarted", "settings", strings.Join(report.NeedsRestart, ", "))
	}
	var done []any
	note := func(what string, names []string) {
		if len(names) > 0 {
			done = append(done, what, strings.Join(names, ", "))
		}
	}
	note("applied", report.Applied)
	note("started", report.Started)
	note("restarted", report.Restarted)
	note("stopped", report.Stopped)
	note("pending", report.Pending)
	if len(done) > 0 {
		log.Info("reloaded", done...)
	} else if len(report.Errors) == 0 {
		log.Info("reloaded; nothing changed")
	}
}
