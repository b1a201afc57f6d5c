package broker

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/galgo-mq/galgo/broker/internal/host"
	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/sdk/module"
)

// reloadPlan is what a reload will do. Making one changes nothing.
type reloadPlan struct {
	// settings are the old ones, but for the keys in live.
	settings           config.Config
	live, needsRestart []string
	auths, transports  *swap
}

func (b *Broker) planReload(next config.Config) (*reloadPlan, error) {
	next, err := next.Resolve(b.factories...)
	if err != nil {
		return nil, err
	}
	if next.DataDir, err = filepath.Abs(next.DataDir); err != nil {
		return nil, err
	}
	plan := &reloadPlan{settings: *b.reloads.settings.Load()}
	for _, key := range config.Changes(withoutSwappable(plan.settings), withoutSwappable(next)) {
		if key == "log_level" || strings.HasPrefix(key, "topics.") {
			plan.live = append(plan.live, key)
		} else {
			plan.needsRestart = append(plan.needsRestart, key)
		}
	}
	plan.settings.LogLevel, plan.settings.Topics = next.LogLevel, next.Topics
	if plan.auths, err = b.planSwap(module.KindAuth, next.Modules); err != nil {
		return nil, err
	}
	plan.transports, err = b.planSwap(module.KindTransport, next.Modules)
	return plan, err
}

func withoutSwappable(settings config.Config) config.Config {
	settings.Modules = slices.DeleteFunc(slices.Clone(settings.Modules), func(m config.Module) bool {
		return m.Kind == module.KindAuth || m.Kind == module.KindTransport
	})
	return settings
}

func (b *Broker) planSwap(kind module.Kind, modules []config.Module) (*swap, error) {
	s := &swap{broker: b, kind: kind, before: ofKind(b.instances(), kind)}
	for _, configured := range modules {
		if configured.Kind != kind {
			continue
		}
		instance := byID(s.before, configured.ID())
		if instance != nil && instance.WasEditedInto(configured) {
			return nil, fmt.Errorf("%s: its running Settings were edited in place; give Reload a new value", configured.ID())
		}
		if instance == nil || !instance.Matches(configured) {
			var err error
			if instance, err = b.newInstance(configured); err != nil {
				return nil, err
			}
		}
		s.after = append(s.after, instance)
	}
	return s, nil
}

func byID(instances []*host.Instance, id string) *host.Instance {
	if found := slices.IndexFunc(instances, func(i *host.Instance) bool { return i.Config.ID() == id }); found >= 0 {
		return instances[found]
	}
	return nil
}
