package rig

import (
	"slices"

	"github.com/galgo-mq/galgo/internal/handlecache"
)

// Cache is a handle cache that evicts the least recently used, at once.
type Cache struct {
	Capacity int64

	entries []cached
	cost    int64
}

type cached struct {
	key    uint64
	cost   int64
	handle handlecache.Handle
}

func (c *Cache) find(key uint64) int {
	return slices.IndexFunc(c.entries, func(e cached) bool { return e.key == key })
}

func (c *Cache) Add(key uint64, cost int64, handle handlecache.Handle) {
	c.Remove(key)
	c.entries, c.cost = append(c.entries, cached{key, cost, handle}), c.cost+cost
	for c.cost > c.Capacity {
		c.Remove(c.entries[0].key)
	}
}

func (c *Cache) Touch(key uint64) bool {
	i := c.find(key)
	if i >= 0 {
		used := c.entries[i]
		c.entries = append(slices.Delete(c.entries, i, i+1), used)
	}
	return i >= 0
}

func (c *Cache) Remove(key uint64) {
	if i := c.find(key); i >= 0 {
		gone := c.entries[i]
		c.entries, c.cost = slices.Delete(c.entries, i, i+1), c.cost-gone.cost
		gone.handle.Release()
	}
}

func (c *Cache) Close() {
	for len(c.entries) > 0 {
		c.Remove(c.entries[0].key)
	}
}

// Len returns the number of handles held.
func (c *Cache) Len() int { return len(c.entries) }
