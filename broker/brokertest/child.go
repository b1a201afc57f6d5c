package brokertest

import (
	"testing"

	"github.com/galgo-mq/galgo/broker/internal/plugins"
	"github.com/galgo-mq/galgo/sdk/module"
)

// InChild returns a factory whose instances run in child processes, as with a
// `plugin {}` block. The child is the test's own program, whose TestMain must
// first hand factory to plugin.ServeIfChild.
//
//	moduletest.Check(t, brokertest.Launch, brokertest.InChild(t, Factory()), settings)
func InChild(t testing.TB, factory module.Factory) module.Factory {
	t.Helper()
	isolated, err := plugins.Isolate(factory, nil)
	if err != nil {
		t.Fatal(err)
	}
	return isolated
}
