package broker

import (
	"context"
	"errors"
	"slices"

	"github.com/galgo-mq/galgo/broker/internal/host"
	"github.com/galgo-mq/galgo/broker/internal/sessions"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// instances returns the modules as they are now, in the order of their starts.
// A reload replaces the list, and never changes one.
func (b *Broker) instances() []*host.Instance { return *b.modules.Load() }

// instanceOf returns the first instance of a kind, or nil. A reload replaces
// only transports and auth modules, so any other may be kept.
func (b *Broker) instanceOf(kind module.Kind) *host.Instance {
	if found := ofKind(b.instances(), kind); len(found) > 0 {
		return found[0]
	}
	return nil
}

func ofKind(instances []*host.Instance, kind module.Kind) []*host.Instance {
	return slices.DeleteFunc(slices.Clone(instances), func(i *host.Instance) bool { return i.Config.Kind != kind })
}

// startRanks puts the other kinds first, at 0.
var startRanks = map[module.Kind]int{module.KindAuth: 1, module.KindHandler: 2, module.KindTransport: 3}

func (b *Broker) setInstances(instances []*host.Instance) {
	slices.SortStableFunc(instances, func(x, y *host.Instance) int { return startRanks[x.Config.Kind] - startRanks[y.Config.Kind] })
	b.modules.Store(&instances)
}

// publishAuths has logins ask the auth modules of the present list.
func (b *Broker) publishAuths() {
	var auths []sessions.Auth
	for _, instance := range ofKind(b.instances(), module.KindAuth) {
		auth := sessions.Auth{ID: instance.Config.ID(), Authenticator: instance.Module.(module.Authenticator)}
		if instance.Down() {
			auth.Authenticator = downAuth{instance.Module}
		}
		auths = append(auths, auth)
	}
	b.services.Dispatcher.Auths.Set(auths)
}

// downAuth keeps a stopped module's place, so that no login passes it to the next.
type downAuth struct{ module.Module }

func (downAuth) Authenticate(context.Context, module.Credential) (module.Principal, error) {
	return module.Principal{}, wire.StatusNotAccepted
}

func (b *Broker) construct(factories []module.Factory) (err error) {
	b.factories = slices.Clone(factories)
	b.reloads.init(b.config)
	var instances []*host.Instance
	for _, configured := range b.config.Modules {
		instance, err := b.newInstance(configured)
		if err != nil {
			return err
		}
		instances = append(instances, instance)
	}
	b.setInstances(instances)
	b.publishAuths()
	b.services.Mounts, err = mountsOf(instances)
	return err
}

// newInstance constructs every instance, at the start and in a reload.
func (b *Broker) newInstance(configured config.Module) (*host.Instance, error) {
	if configured.Plugin != nil {
		return b.newPluginInstance(configured)
	}
	return host.New(b.services, b.factoryOf(configured), configured)
}

// factoryOf needs a compiled-in module of a resolved Config.
func (b *Broker) factoryOf(configured config.Module) module.Factory {
	found := slices.IndexFunc(b.factories, func(f module.Factory) bool { return f.Kind() == configured.Kind && f.Name() == configured.Name })
	return b.factories[found]
}

// startModules leaves out those that a node of a cluster starts before its catalog is of use.
func (b *Broker) startModules(ctx context.Context) error {
	b.undo = append(b.undo, b.stopModules)
	for _, instance := range b.instances() {
		if instance.Config.Kind == module.KindTransport {
			b.services.Dispatcher.Early.Store(false)
		}
		if instance.Begun() {
			continue
		}
		b.awaiting.Store(new(instance.Config.ID() + " is starting"))
		if err := instance.Start(ctx); err != nil {
			return err
		}
	}
	b.services.Dispatcher.Early.Store(false)
	b.reloads.open()
	return nil
}

func (b *Broker) stopModules(ctx context.Context) (err error) {
	b.reloads.close()
	for _, instance := range slices.Backward(b.instances()) {
		if instance.Config.Kind != module.KindCluster {
			err = errors.Join(err, instance.Stop(ctx))
		}
	}
	return err
}
