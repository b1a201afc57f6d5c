package config

import (
	"testing"

	"github.com/galgo-mq/galgo/internal/sim/surface"
	"github.com/galgo-mq/galgo/sdk/module"
)

func TestSurface(t *testing.T) {
	var facts []string
	for block, keys := range map[string]module.Config{"topic": &topicBlock{}, "user": &userBlock{}} {
		settings, err := module.Describe(keys)
		if err != nil {
			t.Fatal(err)
		}
		for _, setting := range settings {
			facts = append(facts, block+" "+setting.Key+" "+string(setting.Type))
		}
	}
	surface.Check(t, "resources", facts)
}
