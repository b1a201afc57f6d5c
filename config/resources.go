package config

import (
	"github.com/galgo-mq/galgo/config/internal/hclfile"
	"github.com/galgo-mq/galgo/config/internal/mistake"
)

// Resources are the streams, topics and users that files declare.
type Resources struct{}

func readResources(blocks []hclfile.Item, mistakes *mistake.List) Resources {
	for _, block := range blocks {
		mistakes.Addf(block.At, "%s blocks are not supported", block.Name)
	}
	return Resources{}
}
