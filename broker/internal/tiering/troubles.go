package tiering

import (
	"fmt"
	"maps"
	"slices"
	"sync"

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
