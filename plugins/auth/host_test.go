package auth

import (
	"bytes"
	"context"
	"path/filepath"
	"testing"

	"github.com/hashicorp/go-hclog"
	"go.uber.org/goleak"

	"github.com/galgo-mq/galgo/sdk/module"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fakeHost keeps its directory and its state across starts.
type fakeHost struct {
	module.Host
	module.StateStore
	dir         string
	log         bytes.Buffer
	entries     map[string]module.Entry
	beforePut   func() error
	invalidated []uint32
}

func newHost(t *testing.T) *fakeHost {
	return &fakeHost{dir: t.TempDir(), entries: map[string]module.Entry{}}
}

func (h *fakeHost) Logger() hclog.Logger     { return hclog.New(&hclog.LoggerOptions{Output: &h.log}) }
func (h *fakeHost) Dir() (string, error)     { return h.dir, nil }
func (h *fakeHost) State() module.StateStore { return h }
func (h *fakeHost) file() string             { return filepath.Join(h.dir, "root-credentials.json") }

func (h *fakeHost) Get(_ context.Context, key string) (module.Entry, error) {
	return h.entries[key], nil
}

func (h *fakeHost) Commit(_ context.Context, change module.Change) (uint64, error) {
	entry := change.Put[0]
	if h.beforePut != nil {
		if err := h.beforePut(); err != nil {
			return 0, err
		}
	}
	if h.entries[entry.Key].Version != entry.Version {
		return 0, module.ErrConflict
	}
	for _, revoked := range change.Revoke {
		h.invalidated = append(h.invalidated, revoked.UserID)
	}
	entry.Version++
	h.entries[entry.Key] = entry
	return entry.Version, nil
}

func (h *fakeHost) tryStart(t *testing.T, settings BuiltinConfig) (*builtin, error) {
	t.Helper()
	h.log.Reset()
	h.invalidated = nil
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
