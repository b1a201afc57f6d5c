package host_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/galgo-mq/galgo/sdk/module"
)

func entry(key, value string, version uint64) module.Entry {
	return module.Entry{Key: key, Value: []byte(value), Version: version}
}

func put(entries ...module.Entry) module.Change { return module.Change{Put: entries} }

func listed(t *testing.T, store module.StateStore, prefix string) []module.Entry {
	t.Helper()
	entries, err := store.List(t.Context(), prefix)
	must(t, err)
	return entries
}

func TestStateChangesWholeOrNotAtAllAndSurvivesARestart(t *testing.T) {
	r := start(t)
	store := r.transport.State()
	first, err := store.Commit(t.Context(), put(entry("a/2", "two", 0), entry("a/1", "\x00\xff", 0), entry("b", "", 0)))
	must(t, err)
	for _, stale := range []module.Change{
		put(entry("new", "", 0), entry("a/1", "", 0)),
		put(entry("a/1", "", first), entry("new", "", first)),
		{Put: []module.Entry{entry("new", "", 0)}, Delete: []module.Entry{entry("b", "", first+1)}},
	} {
		_, err := store.Commit(t.Context(), stale)
		wantError(t, err, module.ErrConflict)
	}
	second, err := store.Commit(t.Context(), module.Change{Put: []module.Entry{entry("a/2", "2", first)}, Delete: []module.Entry{entry("b", "", first)}})
	must(t, err)

	r.Restart()
	store = r.transport.State()
	want := []module.Entry{entry("a/1", "\x00\xff", first), entry("a/2", "2", second)}
	equal(t, "all entries", listed(t, store, ""), want)
	equal(t, "by prefix", listed(t, store, "a/2"), want[1:])
	equal(t, "another instance's entries", len(listed(t, r.auth.State(), "")), 0)
	if again, err := store.Commit(t.Context(), put(entry("b", "", 0))); err != nil || again <= second {
		t.Errorf("a deleted key came back at version %d, after %d: %v", again, second, err)
	}
}

func TestRacingWritersLoseNoUpdate(t *testing.T) {
	store := start(t).transport.State()
	var writers sync.WaitGroup
	for range 20 {
		writers.Go(func() {
			err := module.ErrConflict
			for errors.Is(err, module.ErrConflict) {
				old, _ := store.Get(t.Context(), "tally")
				_, err = store.Commit(t.Context(), put(entry("tally", string(old.Value)+"|", old.Version)))
			}
		})
	}
	writers.Wait()
	equal(t, "the tally", len(listed(t, store, "tally")[0].Value), 20)
}

var largest = strings.Repeat("v", 256<<10)

// several puts count of the largest values.
func several(prefix string, count int) (change module.Change) {
	for i := range count {
		change.Put = append(change.Put, entry(prefix+"/"+strconv.Itoa(i), largest, 0))
	}
	return change
}

func TestTheBoundsOfAChange(t *testing.T) {
	store := start(t).transport.State()
	for _, bad := range []module.Change{
		put(entry("", "", 0)), put(entry(strings.Repeat("k", 256), "", 0)), put(entry("\xff", "", 0)), put(entry("k", "", 0), entry("k", "", 0)),
	} {
		if _, err := store.Commit(t.Context(), bad); err == nil {
			t.Errorf("took the key %.20q", bad.Put[0].Key)
		}
	}
	for _, large := range []module.Change{put(entry("k", largest+"v", 0)), several("k", 10)} {
		_, err := store.Commit(t.Context(), large)
		wantError(t, err, module.ErrStateFull)
	}
	equal(t, "entries after refusals", len(listed(t, store, "")), 0)
}

func TestWatchSignalsOnlyItsOwnStoresChanges(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(t.Context())
		store := r.transport.State()
		one, other := store.Watch(ctx), store.Watch(t.Context())
		signals := func(store module.StateStore, key string) (got [2]bool) {
			_, _ = store.Commit(t.Context(), put(entry(key, "", 0)))
			for i, changed := range []<-chan struct{}{one, other} {
				select {
				case <-changed:
					got[i] = true
				default:
				}
			}
			return got
		}
		equal(t, "after a change", signals(store, "a"), [2]bool{true, true})
		equal(t, "after a conflict", signals(store, "a"), [2]bool{})
		equal(t, "after another instance's change", signals(r.auth.State(), "a"), [2]bool{})
		cancel()
		synctest.Wait()
		equal(t, "after a cancel", signals(store, "b"), [2]bool{false, true})
	})
}
