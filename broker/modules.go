package broker

import (
	"context"
	"slices"

	"github.com/galgo-mq/galgo/broker/internal/host"
	"github.com/galgo-mq/galgo/broker/internal/sessions"
	"github.com/galgo-mq/galgo/sdk/module"
)

func (b *Broker) construct(factories []module.Factory) error {
	var transports []*host.Instance
	for _, configured := range b.config.Modules {
		found := slices.IndexFunc(factories, func(f module.Factory) bool { return f.Kind() == configured.Kind && f.Name() == configured.Name })
		instance, err := host.New(b.services, factories[found], configured)
		switch {
		case err != nil:
			return err
		case configured.Kind == module.KindTransport:
			transports = append(transports, instance)
			continue
		case configured.Kind == module.KindAuth:
			auth := sessions.Auth{ID: configured.ID(), Authenticator: instance.Module.(module.Authenticator)}
			b.services.Dispatcher.Auths = append(b.services.Dispatcher.Auths, auth)
		}
		b.modules = append(b.modules, instance)
	}
	b.modules = append(b.modules, transports...)
	return nil
}

func (b *Broker) startModules(ctx context.Context) error {
	for _, instance := range b.modules {
		b.undo = append(b.undo, instance.Stop)
		b.awaiting.Store(new(instance.Config.ID() + " is starting"))
		if err := instance.Start(ctx); err != nil {
			return err
		}
	}
	return nil
}
