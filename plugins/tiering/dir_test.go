package tiering

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/moduletest"
)

func TestContract(t *testing.T) {
	settings := &DirConfig{Path: filepath.Join(t.TempDir(), "not", "yet")}
	moduletest.Check(t, brokertest.Launch, Dir(), settings)
	moduletest.CheckObjectStore(t, brokertest.Launch, Dir(), settings)
}

// node is a host that outlives its modules.
type node struct {
	module.Host
	t   *testing.T
	dir string

	mu      sync.Mutex
	problem error
}

func newNode(t *testing.T) *node { return &node{t: t, dir: t.TempDir()} }

func (n *node) Logger() hclog.Logger { return hclog.NewNullLogger() }
func (n *node) Dir() (string, error) { return n.dir, nil }

func (n *node) ReportHealth(err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.problem = err
}

func (n *node) degraded() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.problem != nil
}

func (n *node) start(root string) *dirStore {
	store := &dirStore{host: n, root: root}
	must(n.t, store.Start(n.t.Context()))
	n.t.Cleanup(func() { _ = store.Stop(n.t.Context()) })
	return store
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, store *dirStore, key string) error {
	return store.Put(t.Context(), key, strings.NewReader("content"), 7)
}

func wantTree(t *testing.T, root string, want ...string) {
	t.Helper()
	var got []string
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, _ fs.DirEntry, err error) error {
		got = append(got, name)
		return err
	}))
	if !slices.Equal(got[1:], want) {
		t.Errorf("%s holds %q, want %q", root, got[1:], want)
	}
}

func wantUnmounted(t *testing.T, store *dirStore) {
	t.Helper()
	_, getErr := store.Get(t.Context(), "a/b", 0, 1)
	_, listErr := store.List(t.Context(), "", "", 1)
	for call, err := range map[string]error{"Get": getErr, "List": listErr, "Put": put(t, store, "c"), "Delete": store.Delete(t.Context(), "a/b")} {
		if err == nil || errors.Is(err, module.ErrNoObject) || !strings.Contains(err.Error(), "mount it") {
			t.Errorf("%s returned %v", call, err)
		}
	}
	wantTree(t, store.root)
}

func TestAnUnmountedArchiveDoesNotLookEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, root, away := newNode(t), t.TempDir(), filepath.Join(t.TempDir(), "away")
		store := n.start(root)
		must(t, put(t, store, "a/b"))

		must(t, errors.Join(os.Rename(root, away), os.Mkdir(root, 0o700)))
		wantUnmounted(t, store)
		time.Sleep(upkeepInterval + time.Second)
		if !n.degraded() {
			t.Error("healthy without its archive")
		}
		must(t, store.Stop(t.Context()))
		n.ReportHealth(nil)
		store = n.start(root)
		wantUnmounted(t, store)
		if !n.degraded() {
			t.Error("healthy after a start without its archive")
		}

		must(t, errors.Join(os.Remove(root), os.Rename(away, root)))
		time.Sleep(upkeepInterval + time.Second)
		if objects, err := store.List(t.Context(), "", "", 5); len(objects) != 1 || n.degraded() {
			t.Errorf("mounted again: %v, %v; degraded: %v", objects, err, n.degraded())
		}
	})
}

func TestANewPathIsANewArchiveOnlyIfTheOldWasEmpty(t *testing.T) {
	n := newNode(t)
	n.start(t.TempDir())
	must(t, put(t, n.start(t.TempDir()), "a/b"))

	third := n.start(t.TempDir())
	wantUnmounted(t, third)
	must(t, os.WriteFile(third.file(markerFile), nil, 0o600)) // as the error advises
	must(t, put(t, third, "a/b"))
}

func TestAPathThatCannotBeAnArchiveFailsTheStart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o600))
	if _, err := brokertest.Launch(t, Dir(), &DirConfig{Path: file}); err == nil || !strings.Contains(err.Error(), "not a directory") {
		t.Errorf("got %v", err)
	}
}

func TestNothingPilesUp(t *testing.T) {
	root := t.TempDir()
	store := newNode(t).start(root)
	must(t, errors.Join(put(t, store, "a/b/c/d"), put(t, store, "a/e"), store.Delete(t.Context(), "a/b/c/d")))
	if err := store.Put(t.Context(), "f/g", strings.NewReader("short"), 6); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a short body: %v", err)
	}
	wantTree(t, root, incomingDir, markerFile, "a", "a/e")
}

func TestOnlyAbandonedPutsAreCollected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := t.TempDir()
		must(t, put(t, newNode(t).start(root), "a"))
		for name, age := range map[string]time.Duration{"dead": abandonedAfter, "busy": abandonedAfter / 2} {
			file := filepath.Join(root, incomingDir, name)
			must(t, errors.Join(os.WriteFile(file, nil, 0o600), os.Chtimes(file, time.Time{}, time.Now().Add(-age))))
		}
		time.Sleep(upkeepInterval + time.Second)
		wantTree(t, root, incomingDir, incomingDir+"/busy", markerFile, "a")
	})
}

func TestKeysStayInsideTheArchive(t *testing.T) {
	outer := t.TempDir()
	store := newNode(t).start(filepath.Join(outer, "archive"))
	for _, key := range []string{"", "../a", "a/../../b", "/a", "a/", "a//b", ".incoming/a", markerFile, "a b", "a\x00b", strings.Repeat("a", 256), strings.Repeat("a/", 256) + "a"} {
		_, getErr := store.Get(t.Context(), key, 0, 1)
		for _, err := range []error{put(t, store, key), getErr, store.Delete(t.Context(), key)} {
			if err == nil || !strings.Contains(err.Error(), "not the key") {
				t.Errorf("%q: %v", key, err)
			}
		}
	}
	wantTree(t, outer, "archive", "archive/"+markerFile)
}
