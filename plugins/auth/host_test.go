package auth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/sdk/module"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fakeHost keeps its directory and its state across starts.
type fakeHost struct {
	module.Host
	*fakeStore
	dir    string
	log    bytes.Buffer
	logger hclog.Logger
}

func newHost(t *testing.T) *fakeHost {
	h := &fakeHost{dir: t.TempDir(), fakeStore: &fakeStore{entries: map[string]module.Entry{}}}
	h.logger = hclog.New(&hclog.LoggerOptions{Output: &h.log, Level: hclog.Trace})
	return h
}

// peer returns another node with the same state.
func (h *fakeHost) peer(t *testing.T) *fakeHost {
	other := newHost(t)
	other.fakeStore = h.fakeStore
	return other
}

func (h *fakeHost) Logger() hclog.Logger     { return h.logger }
func (h *fakeHost) Dir() (string, error)     { return h.dir, nil }
func (h *fakeHost) State() module.StateStore { return h.fakeStore }
func (h *fakeHost) file() string             { return filepath.Join(h.dir, "root-credentials.json") }

// fakeStore holds its callers to the bounds of the contract.
type fakeStore struct {
	module.StateStore
	// Each hook runs once, before the next such call, and may use the store.
	beforeCommit func() error
	beforeGet    map[string]func()

	mu      sync.Mutex
	entries map[string]module.Entry
	version uint64
	commits []module.Change
	lists   int
}

func checkKey(key string) error {
	if key == "" || len(key) > 255 || !utf8.ValidString(key) {
		return fmt.Errorf("illegal key %q", key)
	}
	return nil
}

func (s *fakeStore) Get(_ context.Context, key string) (module.Entry, error) {
	if hook := s.beforeGet[key]; hook != nil {
		delete(s.beforeGet, key)
		hook()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries[key], checkKey(key)
}

func (s *fakeStore) List(_ context.Context, prefix string) (found []module.Entry, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lists++
	for _, key := range slices.Sorted(maps.Keys(s.entries)) {
		if strings.HasPrefix(key, prefix) {
			found = append(found, s.entries[key])
		}
	}
	return found, nil
}

func (s *fakeStore) Commit(_ context.Context, change module.Change) (uint64, error) {
	if hook := s.beforeCommit; hook != nil {
		s.beforeCommit = nil
		if err := hook(); err != nil {
			return 0, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range slices.Concat(change.Put, change.Delete) {
		switch err := checkKey(entry.Key); {
		case err != nil:
			return 0, err
		case len(entry.Value) > 256<<10:
			return 0, module.ErrStateFull
		case s.entries[entry.Key].Version != entry.Version:
			return 0, module.ErrConflict
		}
	}
	s.version++
	for _, entry := range change.Put {
		s.put(entry.Key, string(entry.Value))
	}
	for _, entry := range change.Delete {
		delete(s.entries, entry.Key)
	}
	s.commits = append(s.commits, change)
	return s.version, nil
}

func (s *fakeStore) put(key, value string) {
	s.version = max(s.version, 1)
	s.entries[key] = module.Entry{Key: key, Value: []byte(value), Version: s.version}
}

// everCommitted returns every key and value that the store has been given.
func (s *fakeStore) everCommitted() string {
	var all strings.Builder
	for _, change := range s.commits {
		fmt.Fprintln(&all, change.Refresh, change.Revoke)
		for _, entry := range change.Put {
			fmt.Fprintln(&all, entry.Key, string(entry.Value))
		}
	}
	return all.String()
}

// wantCommit checks that write makes one commit, with this effect on sessions.
func (s *fakeStore) wantCommit(t *testing.T, want module.Change, write func() error) {
	t.Helper()
	before := len(s.commits)
	must(t, write())
	if made := len(s.commits) - before; made != 1 {
		t.Fatalf("%d commits", made)
	}
	got := module.Change{Refresh: s.commits[before].Refresh, Revoke: s.commits[before].Revoke}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("sessions got %+v, want %+v", got, want)
	}
}

func (h *fakeHost) tryStart(t *testing.T, settings BuiltinConfig) (*builtin, error) {
	t.Helper()
	h.log.Reset()
	constructed, err := Builtin().New(h, &settings)
	must(t, err)
	t.Cleanup(func() { must(t, constructed.Stop(context.Background())) })
	return constructed.(*builtin), constructed.Start(t.Context())
}

func (h *fakeHost) start(t *testing.T, settings BuiltinConfig) *builtin {
	t.Helper()
	started, err := h.tryStart(t, settings)
	must(t, err)
	return started
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
