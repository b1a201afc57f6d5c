package main

import (
	"testing"

	"github.com/galgo-mq/galgo/config"
	"github.com/galgo-mq/galgo/internal/sim/surface"
	"github.com/galgo-mq/galgo/sdk/module"
)

func TestSurface(t *testing.T) {
	blocks := map[string]module.Settings{
		"broker":    describe(t, &brokerKeys{Config: config.Default()}),
		"tiering.*": describe(t, &tieringKeys{Tiering: defaultTiering(t)}),
		"plugin":    describe(t, &pluginKeys{}),
	}
	for _, m := range standardModules(t) {
		blocks[m.ID] = m.Settings
	}
	var facts []string
	for block, settings := range blocks {
		facts = append(facts, block)
		for _, setting := range settings {
			facts = append(facts, block+" "+setting.Key+" "+string(setting.Type))
			if setting.Variable != "" {
				facts = append(facts, block+" "+setting.Key+" is also "+setting.Variable)
			}
		}
	}
	surface.Check(t, "settings", facts)
}
