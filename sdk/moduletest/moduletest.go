// Package moduletest checks that a module keeps the contract of sdk/module.
//
//	func TestContract(t *testing.T) {
//		moduletest.Check(t, brokertest.Launch, Factory(), &Config{Listen: "127.0.0.1:0"})
//	}
//
// The checks count the goroutines and files of the whole process, so no
// parallel test may run beside them.
package moduletest

import (
	"context"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/sdk/module"
)

// Launcher starts a broker that runs one instance of factory, with nil settings
// for its defaults. brokertest.Launch is one.
type Launcher func(t testing.TB, factory module.Factory, settings module.Config) (Broker, error)

// Broker is what a [Launcher] has started.
type Broker struct {
	// Address is the HOST:PORT that the instance listens at, if it does.
	Address string
	// Username and Password are the root user's.
	Username, Password string
	// Store is the instance as the broker calls it, if it is an object store.
	Store module.ObjectStore
	// Stop is safe when repeated.
	Stop func(ctx context.Context) error
}

// Dialer opens a stream of frames to a transport at HOST:PORT. ctx bounds only the dial.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// Check tests any module's settings and lifecycle, and that it leaves no
// goroutine or open file behind. It must be able to start with settings, where
// nil means its defaults.
func Check(t *testing.T, launch Launcher, factory module.Factory, settings module.Config) {
	t.Helper()
	subject{launch, factory, settings, nil, patience}.run(t, moduleChecks)
}

// CheckTransport tests a transport of protocol frames, as a client that reaches
// it through dial. Call [Check] as well.
func CheckTransport(t *testing.T, launch Launcher, factory module.Factory, settings module.Config, dial Dialer) {
	t.Helper()
	subject{launch, factory, settings, dial, patience}.run(t, transportChecks)
}

// patience ends a wait for what a broken module would never do. It is no speed target.
const patience = 30 * time.Second

type check struct {
	name string
	run  func(testing.TB, subject)
}

var moduleChecks = slices.Concat(configChecks, lifecycleChecks)

// subject is the module under test.
type subject struct {
	launch   Launcher
	factory  module.Factory
	settings module.Config
	dial     Dialer
	patience time.Duration
}

func (s subject) run(t *testing.T, checks []check) {
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) { s.runOne(t, c) })
	}
}

func (s subject) runOne(t testing.TB, c check) {
	if s.settings == nil {
		s.settings = s.factory.Defaults()
	}
	before := takeCensus()
	t.Cleanup(func() {
		if left := before.newcomers(); left != nil && !t.Failed() {
			t.Errorf("left behind: %v", left)
		}
	})
	c.run(t, s)
}

// start starts a broker that runs factory until the check ends.
func (s subject) start(t testing.TB, factory module.Factory) Broker {
	t.Helper()
	broker, err := s.launch(t, factory, s.settings)
	if err != nil {
		t.Fatalf("starting a broker with %s: %v", factory.ID(), err)
	}
	t.Cleanup(func() { s.succeed(t, "stopping the broker", broker.Stop) })
	return broker
}

// attempt returns the error of call, and fails the check if it panics or uses
// up its context.
func (s subject) attempt(t testing.TB, what string, call func(context.Context) error) (err error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), s.patience)
	defer cancel()
	panicked := make(chan error, 1)
	go func() { panicked <- catch(func() { err = call(ctx) }) }()
	select {
	case problem := <-panicked:
		if problem != nil {
			t.Fatalf("%s %v", what, problem)
		}
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		t.Fatalf("%s did not return within %v", what, s.patience)
	}
	return err
}

func (s subject) succeed(t testing.TB, what string, call func(context.Context) error) {
	t.Helper()
	if err := s.attempt(t, what, call); err != nil {
		t.Fatalf("%s failed: %v", what, err)
	}
}
