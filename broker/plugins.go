package broker

import (
	"fmt"

	"github.com/galgo-mq/galgo/broker/internal/host"
	"github.com/galgo-mq/galgo/broker/internal/plugins"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

// InspectPlugin runs the program that a module's Plugin names, and returns its
// factory. Give it to [config.Sources] as Plugins.
func InspectPlugin(configured config.Module) (module.Factory, error) {
	if configured.Plugin == nil || configured.Plugin.Command == "" {
		return module.Factory{}, fmt.Errorf("%s names no plugin program", configured.ID())
	}
	return plugins.Inspect(programOf(configured))
}

func programOf(configured config.Module) plugins.Program {
	plugin := configured.Plugin
	return plugins.Program{Kind: configured.Kind, Name: configured.Name, Command: plugin.Command, Args: plugin.Args, Env: plugin.Env, SHA256: plugin.SHA256}
}

// newPluginInstance is newInstance for a module that runs in a child process.
func (b *Broker) newPluginInstance(configured config.Module) (*host.Instance, error) {
	var factory module.Factory
	var err error
	if configured.Plugin.Command != "" {
		factory, err = plugins.Prepare(programOf(configured), configured.Settings)
	} else {
		factory, err = plugins.Isolate(b.factoryOf(configured), configured.Plugin.Env)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", configured.ID(), err)
	}
	if configured.Settings == nil {
		configured.Settings = factory.Defaults() // it has no values, as nil has none
	}
	return host.New(b.services, factory, configured)
}
