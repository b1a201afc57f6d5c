package config

import (
	"errors"
	"maps"

	"github.com/galgo-mq/galgo/sdk/module"
)

// part is one of the structs that the keys of a block go to.
type part struct {
	settings module.Settings
	// fresh returns the struct at its defaults.
	fresh func() module.Config
}

// ownPart describes one of this package's structs.
func ownPart[C module.Config](fresh func() C) part {
	settings, err := module.Describe(fresh())
	if err != nil {
		panic("config: " + err.Error())
	}
	return part{settings: settings, fresh: func() module.Config { return fresh() }}
}

func settingsOf(parts []part) module.Settings {
	var settings module.Settings
	for _, p := range parts {
		settings = append(settings, p.settings...)
	}
	return settings
}

var rootPart, userPart, pluginPart, tieringPart part

// Describing a struct calls its types' methods, which need the package's other variables.
func init() {
	rootPart = ownPart(func() *rootKeys { return new(rootKeys(Default())) })
	userPart = ownPart(func() *userKeys { return new(userKeys) })
	pluginPart = ownPart(func() *pluginKeys { return new(pluginKeys) })
	tieringPart = ownPart(func() *tieringKeys { return new(tieringKeys(defaultTiering)) })
}

// rootKeys are the settings outside any module's block.
type rootKeys Config

func (k *rootKeys) Validate() error {
	var errs []error
	for _, wrong := range Config(*k).check() {
		errs = append(errs, wrong)
	}
	return errors.Join(errs...)
}

type userKeys struct {
	User string `setting:"user" help:"The user whose rights clients have, if the protocol has no login."`
}

func (*userKeys) Validate() error { return nil }

// brokerParts returns the broker's own keys in the block of a module of kind.
func brokerParts(kind module.Kind) []part {
	var parts []part
	if kind == module.KindTransport {
		parts = append(parts, userPart)
	}
	if kind == module.KindTiering {
		parts = append(parts, tieringPart)
	}
	if canBePlugin(kind) {
		parts = append(parts, pluginPart)
	}
	return parts
}

// brokerKeys returns what m holds for the broker.
func (m Module) brokerKeys() []module.Config {
	keys := []module.Config{&userKeys{m.User}, &pluginKeys{m.Plugin}}
	if m.Tiering != nil {
		keys = append(keys, (*tieringKeys)(m.Tiering))
	}
	return keys
}

// take stores one decoded part of m's block.
func (m *Module) take(decoded module.Config) {
	switch keys := decoded.(type) {
	case *userKeys:
		m.User = keys.User
	case *pluginKeys:
		m.Plugin = keys.Plugin
	case *tieringKeys:
		m.Tiering = (*Tiering)(keys)
	default:
		m.Settings = decoded
	}
}

// values returns all that m holds, by key within its block.
func (m Module) values() module.Values {
	values := module.Values{}
	for _, c := range append(m.brokerKeys(), m.Settings) {
		maps.Copy(values, module.ValuesOf(c))
	}
	return values
}
