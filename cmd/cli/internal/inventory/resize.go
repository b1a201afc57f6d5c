package inventory

import (
	"context"

	"github.com/galgo-mq/galgo/config"
)

// MaxPartitionsAtOnce is the protocol's bound on one request.
const MaxPartitionsAtOnce = 1000

// InPortions adds or deletes any number of partitions.
func InPortions(ctx context.Context, resize func(context.Context, string, string, uint32) error, place config.Place, by uint32) error {
	for ; by > 0; by -= min(by, MaxPartitionsAtOnce) {
		if err := resize(ctx, place.Stream, place.Topic, min(by, MaxPartitionsAtOnce)); err != nil {
			return err
		}
	}
	return nil
}
