package broker

import (
	"context"

	"github.com/galgo-mq/galgo/broker/internal/tiering"
	"github.com/galgo-mq/galgo/internal/vfs"
	"github.com/galgo-mq/galgo/sdk/module"
)

// constructTiers follows the construction of the modules.
func (b *Broker) constructTiers() {
	settings := tiering.Config{
		DataDir: b.services.DataDir, FreeSpace: vfs.OS{}.FreeSpace,
		Logger: b.services.Logger.Named("tiering"), Metrics: b.services.Metrics,
	}
	if instance := b.instanceOf(module.KindTiering); instance != nil {
		settings.Objects, settings.Tiering = instance.Module.(module.ObjectStore), *instance.Config.Tiering
	}
	dispatcher := b.services.Dispatcher
	dispatcher.Tiers = tiering.New(settings)
	dispatcher.Retention.SparesRemote = !dispatcher.Tiers.Enabled()
}

// startTiers follows the start of the modules, and so ends before they stop.
func (b *Broker) startTiers() (stop func(context.Context) error) {
	dispatcher := b.services.Dispatcher
	stopWork := dispatcher.Tiers.Start(dispatcher.Store)
	return func(context.Context) error {
		stopWork()
		return nil
	}
}
