package moduletest_test

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/moduletest"
)

func dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func TestASoundModulePasses(t *testing.T) {
	moduletest.Check(t, brokertest.Launch, transportWith(t, flaws{}), nil)
	moduletest.CheckTransport(t, brokertest.Launch, transportWith(t, flaws{}), nil, dial)
}

// recorder keeps a check's complaints from failing the real test.
type recorder struct {
	testing.TB
	mu         sync.Mutex
	complaints string
	cleanups   []func()
}

func (r *recorder) Errorf(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.complaints += fmt.Sprintf(format, args...) + "\n"
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func (r *recorder) Failed() bool           { return r.complaints != "" }
func (r *recorder) Cleanup(cleanup func()) { r.cleanups = append(r.cleanups, cleanup) }

func complaintsOf(t *testing.T, check string, patience time.Duration, factory module.Factory) string {
	r := &recorder{TB: t}
	alone := func(step func()) {
		var done sync.WaitGroup
		done.Go(step)
		done.Wait()
	}
	alone(func() { moduletest.RunOne(r, check, patience, brokertest.Launch, factory, dial) })
	for _, cleanup := range slices.Backward(r.cleanups) {
		alone(cleanup)
	}
	return r.complaints
}

func TestEveryCheckCatchesABrokenModule(t *testing.T) {
	untried := moduletest.Names()
	for _, test := range slices.Concat(brokenSettings, brokenTransports, brokenStores) {
		untried = slices.DeleteFunc(untried, func(name string) bool { return name == test.check })
		t.Run(test.name, func(t *testing.T) {
			// Where the flaw is a hang, a slow machine may run out of patience at an
			// earlier step. It then gets more.
			var got string
			for patience := time.Second; patience < time.Minute; patience *= 5 {
				if got = complaintsOf(t, test.check, patience, test.factory(t)); strings.Contains(got, test.want) {
					return
				}
			}
			t.Errorf("%q said %q, want %q", test.check, got, test.want)
		})
	}
	if len(untried) > 0 {
		t.Errorf("no broken module is for %q", untried)
	}
}

type broken struct {
	name, check, want string
	factory           func(*testing.T) module.Factory
}
