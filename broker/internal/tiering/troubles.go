package tiering

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// activity is a kind of work that may be in trouble.
type activity string

const (
	uploads   activity = "upload segments"
	drops     activity = "drop local copies"
	deletions activity = "collect objects"
	downloads activity = "read from the store"
	stranded  activity = "reach tiered data"
)

// troubles holds the latest failure of each activity, until that succeeds again.
type troubles struct {
	logger hclog.Logger

	mu     sync.Mutex
	latest map[activity]error
}

// note logs only when an activity starts to fail, and when it recovers.
func (t *troubles) note(doing activity, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch failing := t.latest[doing] != nil; {
	case err == nil && failing:
		delete(t.latest, doing)
		t.logger.Info("can " + string(doing) + " again")
	case err != nil:
		if !failing {
			t.logger.Warn("cannot "+string(doing), "error", err)
		}
		if t.latest == nil {
			t.latest = map[activity]error{}
		}
		t.latest[doing] = err
	}
}

func (t *troubles) list() (lines []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, doing := range slices.Sorted(maps.Keys(t.latest)) {
		lines = append(lines, fmt.Sprintf("tiering cannot %s: %v", doing, t.latest[doing]))
	}
	return lines
}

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

// watchdog ends a transfer that has stopped moving.
type watchdog struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	timer    *time.Timer
	patience time.Duration
}

func newWatchdog(parent context.Context, patience time.Duration) *watchdog {
	w := &watchdog{patience: patience}
	w.ctx, w.cancel = context.WithCancelCause(parent)
	w.timer = time.AfterFunc(patience, func() { w.cancel(fmt.Errorf("the store made no progress for %v", patience)) })
	return w
}

func (w *watchdog) feed() { w.timer.Reset(w.patience) }

// end returns the transfer's error, or else the reason for which it was broken off.
func (w *watchdog) end(err error) error {
	if err != nil && w.ctx.Err() != nil {
		err = context.Cause(w.ctx)
	}
	w.timer.Stop()
	w.cancel(nil)
	return err
}
