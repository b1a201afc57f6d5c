package brokertest

import (
	"slices"
	"testing"

	"github.com/galgo-mq/galgo/broker"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/plugins/auth"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/moduletest"
)

// Launch is the [moduletest.Launcher] to hand to that package's checks. Its
// broker has only the module under test, and the root user.
func Launch(t testing.TB, factory module.Factory, settings module.Config) (moduletest.Broker, error) {
	var store module.ObjectStore
	if factory.Kind() == module.KindTiering {
		factory = revealing(factory, &store)
	}
	configured := baseConfig(t)
	tested := config.Module{Kind: factory.Kind(), Name: factory.Name(), Instance: "tested", Settings: settings}
	configured.Modules = []config.Module{rootModule(), tested}
	factories := slices.CompactFunc([]module.Factory{factory, auth.Builtin()}, func(a, b module.Factory) bool { return a.ID() == b.ID() })
	b, err := broker.New(configured, factories...)
	if err == nil {
		err = b.Start(t.Context())
	}
	if err != nil {
		return moduletest.Broker{}, err
	}
	return moduletest.Broker{Address: addressIn(b.Status(), tested.ID()), Username: Username, Password: Password, Store: store, Stop: b.Stop}, nil
}

// revealing returns a factory that also puts each store that it makes in made.
func revealing(factory module.Factory, made *module.ObjectStore) module.Factory {
	return module.NewTiering(factory.Name(), factory.Summary(), factory.Defaults, func(host module.Host, settings module.Config) (module.ObjectStore, error) {
		instance, err := factory.New(host, settings)
		*made, _ = instance.(module.ObjectStore)
		return *made, err
	})
}
