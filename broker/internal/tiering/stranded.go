package tiering

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// errNoStore means that messages are in an object store, and the broker has none.
var errNoStore = errors.New("the configuration has no tiering block")

const strandedInterval = 10 * time.Second

// watchStranded repeats the report, as topics are purged and followers catch up.
func (t *Tiers) watchStranded(ctx context.Context) {
	for sleep(ctx, strandedInterval) {
		t.reportStranded()
	}
}

// reportStranded tells of remote segments on a broker with no object store.
func (t *Tiers) reportStranded() {
	view, caller, partitions := t.store.Catalog.View(), t.store.NewCaller(), 0
	if view.ClusterID == "" {
		return // nothing was ever uploaded
	}
	for spec := range view.Partitions() {
		if plan, err := caller.Glance(spec.Key); err == nil && len(plan.View.Remote()) > 0 {
			partitions++
		}
	}
	var err error
	if partitions > 0 {
		err = fmt.Errorf("%w, but %d of the partitions have segments in an object store. Until the block is back, "+
			"those cannot be read, and retention deletes nothing from these partitions", errNoStore, partitions)
	}
	t.troubles.note(stranded, err)
}
