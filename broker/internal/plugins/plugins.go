// Package plugins runs modules in child processes.
//
// A program is presented as an ordinary [module.Factory]. Each instance has a
// supervisor, which owns one process at a time and replaces it when it ends or
// stops answering. All that a process was given, its streams, sessions and
// listeners, ends with it.
package plugins

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/plugin/bridge"
	"github.com/galgo-mq/galgo/sdk/plugin/pluginv1"
)

// Limits are how long a plugin is waited for.
type Limits struct {
	Handshake, Start, Stop time.Duration
	// Hurry is what is left to a plugin once the time for its Stop is up.
	Hurry time.Duration
	// Call bounds a call, and Transfer a store's call or a pause in its transfer.
	Call, Transfer time.Duration
	// A ping comes every PingPause, and must be answered within Ping.
	PingPause, Ping time.Duration
	// The pause before a restart doubles from MinPause to MaxPause, and starts
	// over after a process that lasted Stable.
	MinPause, MaxPause, Stable time.Duration
}

// limits is changed only by tests.
var limits = Limits{
	Handshake: 10 * time.Second, Start: time.Minute, Stop: time.Minute, Hurry: 2 * time.Second,
	Call: 10 * time.Second, Transfer: 5 * time.Minute, PingPause: time.Second, Ping: 10 * time.Second,
	MinPause: 100 * time.Millisecond, MaxPause: 30 * time.Second, Stable: 30 * time.Second,
}

// Isolate returns a factory that runs a compiled-in one in a child process.
func Isolate(factory module.Factory, env map[string]module.Secret) (module.Factory, error) {
	if _, offered := bridge.Offered.Load(factory.ID()); !offered {
		return module.Factory{}, fmt.Errorf("to run %s in a child process, this program must hand its factory to plugin.ServeIfChild, first thing in main or TestMain", factory.ID())
	}
	program := Program{Kind: factory.Kind(), Name: factory.Name(), Env: env}
	return newFactory(program, factory.Summary(), factory.Defaults, func(settings module.Config) (_ checked, err error) {
		result := checked{values: module.ValuesOf(settings)}
		result.managesUsers, err = bridge.ManagesUsers(factory, settings)
		return result, err
	})
}

// Inspect runs a program to learn its settings, and returns its factory. To
// validate those settings, or to construct an instance, runs it again.
func Inspect(program Program) (module.Factory, error) {
	p, err := launch(context.Background(), program, hclog.NewNullLogger())
	if err != nil {
		return module.Factory{}, err
	}
	p.close()
	defaults := func() module.Config {
		return module.Described(p.settings, func(values module.Values) error {
			_, err := program.check(values)
			return err
		})
	}
	return newFactory(program, p.summary, defaults, func(settings module.Config) (checked, error) {
		return program.check(module.ValuesOf(settings))
	})
}

// Prepare runs a program once, to check settings, which may be nil or any struct
// with its keys. It returns a factory that uses those, whatever it is given.
func Prepare(program Program, settings module.Config) (module.Factory, error) {
	var values module.Values
	if settings != nil {
		if _, err := module.Describe(settings); err != nil {
			return module.Factory{}, err
		}
		values = module.ValuesOf(settings)
	}
	result, err := program.check(values)
	if err != nil {
		return module.Factory{}, err
	}
	return newFactory(program, "", func() module.Config { return module.Described(nil, nil) }, func(module.Config) (checked, error) { return result, nil })
}

// checked is settings that their module accepts, with its defaults filled in.
type checked struct {
	values       module.Values
	managesUsers bool
}

// check runs the program for its verdict. What it logs shows only if it dies.
func (p Program) check(values module.Values) (checked, error) {
	running, err := launch(context.Background(), p, hclog.NewNullLogger())
	if err != nil {
		return checked{}, err
	}
	defer running.close()
	settings := module.Described(running.settings, nil)
	if err := module.Fill(settings, values); err != nil {
		return checked{}, err
	}
	values = module.ValuesOf(settings)
	running.confide(values)
	ctx, cancel := context.WithTimeout(context.Background(), limits.Handshake)
	defer cancel()
	verdict, err := running.plugin.Validate(ctx, &pluginv1.ValidateRequest{Values: bridge.EncodeValues(values)})
	if err != nil {
		return checked{}, fmt.Errorf("could not check its settings: %w", running.explain(err))
	}
	for _, mistake := range verdict.Mistakes {
		mistake.Message = running.log.hide(mistake.Message)
	}
	return checked{values, verdict.ManagesUsers}, bridge.DecodeMistakes(verdict.Mistakes)
}

func newFactory(program Program, summary string, defaults func() module.Config, check func(module.Config) (checked, error)) (module.Factory, error) {
	supervise := func(host module.Host, settings module.Config) (*supervisor, error) {
		result, err := check(settings)
		if err != nil {
			return nil, err
		}
		return newSupervisor(host, program, result)
	}
	switch program.Kind {
	case module.KindTransport:
		return module.NewTransport(program.Name, summary, defaults, func(host module.Host, settings module.Config) (module.Module, error) {
			return supervise(host, settings)
		}), nil
	case module.KindTiering:
		return module.NewTiering(program.Name, summary, defaults, func(host module.Host, settings module.Config) (module.ObjectStore, error) {
			s, err := supervise(host, settings)
			return objectStore{s}, err
		}), nil
	case module.KindAuth:
		return module.NewAuth(program.Name, summary, defaults, func(host module.Host, settings module.Config) (module.Authenticator, error) {
			s, err := supervise(host, settings)
			if err == nil && s.settings.managesUsers {
				return userManager{authenticator{s}}, nil
			}
			return authenticator{s}, err
		}), nil
	}
	return module.Factory{}, fmt.Errorf("a %s module cannot run as a plugin", program.Kind)
}
