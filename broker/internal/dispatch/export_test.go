package dispatch

import (
	"maps"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Commands lists the rows of the table.
func Commands() []wire.Command { return slices.Sorted(maps.Keys(commands)) }
