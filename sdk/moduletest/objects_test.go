package moduletest_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/galgo-mq/galgo/broker/brokertest"
	"github.com/galgo-mq/galgo/sdk/module"
	"github.com/galgo-mq/galgo/sdk/moduletest"
)

func TestASoundStorePasses(t *testing.T) {
	moduletest.CheckObjectStore(t, brokertest.Launch, storeThat("")(t), nil)
}

var brokenStores = []broken{
	brokenStore("stops at 4 MiB", "objects of any size", "too large"),
	brokenStore("keeps the first object", "objects of any size", "wrong bytes"),
	brokenStore("ignores the size", "objects of any size", "Get(cut"),
	brokenStore("refuses a range past the end", "ranges", "invalid range"),
	brokenStore("takes length 0 for all", "ranges", "Get(a, 0, 0)"),
	brokenStore("has its own error for a missing object", "missing objects", "not ErrNoObject"),
	brokenStore("refuses to delete twice", "missing objects", "Delete of a/b failed"),
	brokenStore("lists shallow keys first", "listings", "List("),
	brokenStore("lists the key to start after", "listings", `"a/b", 2)`),
	brokenStore("lists one page", "listings", "5000)"),
	brokenStore("lists no times", "listings", "misdescribes"),
	brokenStore("takes a short body", "failed puts", "ended early"),
	brokenStore("writes in place", "failed puts", "wrong bytes"),
	brokenStore("writes in place", "no partial objects", "a part of an object"),
	brokenStore("finishes a cancelled put", "cancellation", "Put went on"),
	brokenStore("finishes a cancelled get", "cancellation", "reading went on"),
	brokenStore("deletes a whole directory", "concurrent calls", "no such object"),
	brokenStore("forgets", "objects outlive a broker", "no such object"),
}

func brokenStore(flaw, check, want string) broken {
	return broken{name: "a store that " + flaw, check: check, want: want, factory: storeThat(flaw)}
}

// memoryStore is sound but for its flaw.
type memoryStore struct {
	flaw    string
	mu      sync.Mutex
	objects map[string][]byte
	// deleted is closed by the first Delete.
	deleted       chan struct{}
	puts, deletes int
}

func storeThat(flaw string) func(*testing.T) module.Factory {
	return func(*testing.T) module.Factory {
		m := &memoryStore{flaw: flaw, objects: map[string][]byte{}, deleted: make(chan struct{})}
		return module.NewTiering("broken", "Keeps objects, more or less.", func() *valid { return new(valid) },
			func(module.Host, *valid) (module.ObjectStore, error) { return m, nil })
	}
}

func (m *memoryStore) Start(context.Context) error { return nil }

func (m *memoryStore) Stop(context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.flaw == "forgets" {
		clear(m.objects)
	}
	return nil
}

func (m *memoryStore) set(key string, content []byte) (puts int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.objects[key] == nil || m.flaw != "keeps the first object" {
		m.objects[key] = content
	}
	m.puts++
	return m.puts
}

func (m *memoryStore) Put(ctx context.Context, key string, body io.Reader, size int64) error {
	if m.flaw == "writes in place" {
		m.set(key, nil)
	}
	if m.flaw != "ignores the size" {
		body = io.LimitReader(body, size)
	}
	content, err := io.ReadAll(body)
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil && m.flaw != "finishes a cancelled put":
		return ctx.Err()
	case int64(len(content)) < size && m.flaw != "takes a short body":
		return io.ErrUnexpectedEOF
	case size > 4<<20 && m.flaw == "stops at 4 MiB":
		return errors.New("too large")
	}
	// This flaw shows only when a Delete falls between another caller's Put and Get.
	if puts := m.set(key, content); m.flaw == "deletes a whole directory" && puts == 1 {
		<-m.deleted
	}
	return nil
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func (m *memoryStore) Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	content, found := m.objects[key]
	switch {
	case !found && m.flaw == "has its own error for a missing object":
		return io.NopCloser(iotest.ErrReader(errors.New("not found"))), nil
	case !found:
		return nil, module.ErrNoObject
	case offset >= int64(len(content)) && m.flaw == "refuses a range past the end":
		return nil, errors.New("invalid range")
	case length == 0 && m.flaw == "takes length 0 for all":
		length = int64(len(content))
	}
	part := io.LimitReader(bytes.NewReader(content[min(offset, int64(len(content))):]), length)
	return io.NopCloser(readFunc(func(p []byte) (int, error) {
		if ctx.Err() != nil && m.flaw != "finishes a cancelled get" {
			return 0, ctx.Err()
		}
		return part.Read(p)
	})), nil
}

func (m *memoryStore) List(ctx context.Context, prefix, after string, limit int) (objects []module.Object, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	keys, modified := slices.Sorted(maps.Keys(m.objects)), time.Now()
	switch m.flaw {
	case "lists shallow keys first":
		slices.SortStableFunc(keys, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	case "lists one page":
		limit = min(limit, 5)
	case "lists no times":
		modified = time.Time{}
	}
	for _, key := range keys {
		if strings.HasPrefix(key, prefix) && len(objects) < limit && (key > after || key == after && m.flaw == "lists the key to start after") {
			objects = append(objects, module.Object{Key: key, Size: int64(len(m.objects[key])), Modified: modified})
		}
	}
	return objects, ctx.Err()
}

func (m *memoryStore) Delete(_ context.Context, key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, found := m.objects[key]; !found && m.flaw == "refuses to delete twice" {
		return module.ErrNoObject
	}
	if delete(m.objects, key); m.flaw == "deletes a whole directory" {
		clear(m.objects)
	}
	if m.deletes++; m.deletes == 1 {
		close(m.deleted)
	}
	return nil
}
