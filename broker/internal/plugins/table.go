package plugins

import (
	"fmt"
	"sync"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// maxHandles bounds each kind of thing that one process holds in the broker.
const maxHandles = 1 << 17

// table names things by ids that are never 0, and never used twice.
type table[T any] struct {
	mu    sync.Mutex
	last  uint64
	items map[uint64]T
}

func (t *table[T]) add(item T) (uint64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.items) >= maxHandles {
		return 0, fmt.Errorf("the plugin holds %d of these already: %w", maxHandles, wire.StatusNotAccepted)
	}
	if t.items == nil {
		t.items = map[uint64]T{}
	}
	t.last++
	t.items[t.last] = item
	return t.last, nil
}

func (t *table[T]) get(id uint64) (T, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	item, found := t.items[id]
	return item, found
}

func (t *table[T]) remove(id uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.items, id)
}
