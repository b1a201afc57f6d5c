package tiering_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/galgo-mq/galgo/sdk/module"
)

var errDown = errors.New("the test's store is down")

// fault is called before each operation of a store, and fails it or holds it up.
// "read" comes once a put has its body, "stored" after it has taken effect, and
// "listed" after a listing by a node of a cluster.
type fault func(ctx context.Context, op, key string) error

func failing(ops ...string) fault {
	return func(_ context.Context, op, _ string) error {
		if len(ops) == 0 || slices.Contains(ops, op) {
			return errDown
		}
		return nil
	}
}

func stalling(stalled string) fault {
	return func(ctx context.Context, op, _ string) error {
		if op == stalled {
			<-ctx.Done()
		}
		return ctx.Err()
	}
}

// memStore is an object store in memory, which outlives its brokers.
type memStore struct {
	mu      sync.Mutex
	objects map[string][]byte
	fault   fault
	calls   map[string]int
	// paced, unless nil, wraps the body of each get.
	paced func(io.Reader) io.Reader
}

func newMemStore() *memStore { return &memStore{objects: map[string][]byte{}, calls: map[string]int{}} }

type noSettings struct{}

func (*noSettings) Validate() error { return nil }

func (s *memStore) factory() module.Factory {
	return module.NewTiering("memory", "Keeps objects in memory.", func() *noSettings { return &noSettings{} },
		func(module.Host, *noSettings) (module.ObjectStore, error) { return s, nil })
}

func (*memStore) Start(context.Context) error { return nil }
func (*memStore) Stop(context.Context) error  { return nil }

func (s *memStore) setFault(f fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = f
}

func (s *memStore) before(ctx context.Context, op, key string) error {
	s.mu.Lock()
	f := s.fault
	s.calls[op]++
	s.mu.Unlock()
	if f == nil {
		return nil
	}
	return f(ctx, op, key)
}

func (s *memStore) count(op string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[op]
}

func (s *memStore) keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.objects))
}

func (s *memStore) object(key string) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[key]
}

// set removes the object if content is nil.
func (s *memStore) set(key string, content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects[key] = content; content == nil {
		delete(s.objects, key)
	}
}

func (s *memStore) Put(ctx context.Context, key string, body io.Reader, size int64) error {
	if err := s.before(ctx, "put", key); err != nil {
		return err
	}
	content := make([]byte, size)
	if _, err := io.ReadFull(body, content); err != nil {
		return err
	}
	if err := s.before(ctx, "read", key); err != nil {
		return err
	}
	s.set(key, content)
	return s.before(ctx, "stored", key)
}

func (s *memStore) Get(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if err := s.before(ctx, "get", key); err != nil {
		return nil, err
	}
	content := s.object(key)
	if content == nil {
		return nil, module.ErrNoObject
	}
	var body io.Reader = io.NewSectionReader(bytes.NewReader(content), offset, length)
	if s.paced != nil {
		body = s.paced(body)
	}
	return io.NopCloser(body), nil
}

func (s *memStore) List(ctx context.Context, prefix, after string, limit int) (page []module.Object, err error) {
	if err := s.before(ctx, "list", prefix); err != nil {
		return nil, err
	}
	for _, key := range s.keys() {
		if strings.HasPrefix(key, prefix) && key > after && len(page) < limit {
			page = append(page, module.Object{Key: key, Size: int64(len(s.object(key)))})
		}
	}
	return page, nil
}

func (s *memStore) Delete(ctx context.Context, key string) error {
	err := s.before(ctx, "delete", key)
	if err == nil {
		s.set(key, nil)
	}
	return err
}
