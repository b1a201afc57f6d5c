package api

import "sync"

const maxMemoEntries = 16384

// memo is a map of things that may be forgotten, which they all are when it is full.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]V
}

func (m *memo[K, V]) get(key K) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.entries[key]
}

// update returns the value from before the change.
func (m *memo[K, V]) update(key K, change func(V) V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	old, known := m.entries[key]
	if m.entries == nil || !known && len(m.entries) == maxMemoEntries {
		m.entries = map[K]V{}
	}
	m.entries[key] = change(old)
	return old
}
