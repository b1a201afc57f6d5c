package moduletest

import (
	"context"
	"errors"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/sdk/module"
)

var lifecycleChecks = []check{
	{"idle until Start", checkIdleUntilStart},
	{"Stop before Start", checkStopBeforeStart},
	{"Stop after a failed Start", checkStopAfterFailedStart},
	{"Stop repeated", checkStopRepeated},
	{"in a broker", func(t testing.TB, s subject) { s.start(t, s.factory) }},
}

// checkIdleUntilStart sees the I/O that goes through the host, or that leaves a
// goroutine or a file open.
func checkIdleUntilStart(t testing.TB, s subject) {
	before := takeCensus()
	s.succeed(t, "Validate", func(context.Context) error { return s.settings.Validate() })
	instance := s.construct(t, earlyHost{})
	if err := before.newcomers(); err != nil {
		t.Errorf("Validate or the constructor did what belongs in Start: %v", err)
	}
	_ = catch(func() { _ = instance.Stop(t.Context()) }) // it also keeps a leaked file from being collected
}

func checkStopBeforeStart(t testing.TB, s subject) {
	s.succeed(t, "Stop before Start", s.construct(t, s.borrowHost(t)).Stop)
}

// checkStopAfterFailedStart lets a module start that needs nothing of what fails.
func checkStopAfterFailedStart(t testing.TB, s subject) {
	host := s.borrowHost(t)
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	impatient, deprived := s.construct(t, host), s.construct(t, failingHost{host})

	_ = s.attempt(t, "Start with a cancelled context", func(context.Context) error { return impatient.Start(cancelled) })
	s.succeed(t, "Stop after a cancelled Start", impatient.Stop)
	_ = s.attempt(t, "Start on a failing host", deprived.Start)
	s.succeed(t, "Stop after a failed Start", deprived.Stop)
}

func checkStopRepeated(t testing.TB, s subject) {
	instance := s.construct(t, s.borrowHost(t))
	s.succeed(t, "Start", instance.Start)
	s.succeed(t, "Stop", instance.Stop)
	s.succeed(t, "a second Stop", instance.Stop)
}

func (s subject) construct(t testing.TB, host module.Host) (instance module.Module) {
	t.Helper()
	s.succeed(t, "the constructor, which may use only the host's Logger and Metrics,", func(context.Context) (err error) {
		instance, err = s.factory.New(host, s.settings)
		return err
	})
	return instance
}

// borrowHost returns the real host of a module that does nothing, so that a
// check can take an instance through steps that a broker would not.
func (s subject) borrowHost(t testing.TB) (borrowed module.Host) {
	t.Helper()
	s.start(t, module.NewTransport("moduletest", "Lends its host.", s.factory.Defaults, func(host module.Host, _ module.Config) (module.Module, error) {
		borrowed = host
		return idleModule{}, nil
	}))
	return borrowed
}

type idleModule struct{}

func (idleModule) Start(context.Context) error { return nil }
func (idleModule) Stop(context.Context) error  { return nil }

// earlyHost panics in every method that a constructor may not call.
type earlyHost struct{ module.Host }

func (earlyHost) Logger() hclog.Logger    { return hclog.NewNullLogger() }
func (earlyHost) Metrics() module.Metrics { return noMetrics{} }

type noMetrics struct{}

func (noMetrics) Counter(string, string) (module.Counter, error) { return noMetrics{}, nil }
func (noMetrics) Gauge(string, string) (module.Gauge, error)     { return noMetrics{}, nil }
func (noMetrics) Add(float64)                                    {}
func (noMetrics) Set(float64)                                    {}

var errInjected = errors.New("moduletest makes this fail")

// failingHost has no directory, no store, and no address that can be bound.
type failingHost struct{ module.Host }

func (failingHost) Dir() (string, error)        { return "", errInjected }
func (failingHost) ListenAddress(string) string { return "127.0.0.1:65536" }
func (h failingHost) State() module.StateStore  { return failingStore{h.Host.State()} }

type failingStore struct{ module.StateStore }

func (failingStore) Get(context.Context, string) (module.Entry, error) {
	return module.Entry{}, errInjected
}
func (failingStore) List(context.Context, string) ([]module.Entry, error)  { return nil, errInjected }
func (failingStore) Commit(context.Context, module.Change) (uint64, error) { return 0, errInjected }
