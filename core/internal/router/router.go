// Package router says which shard owns a partition.
//
// The owner is a pure function of the partition's ids and the shard count. The
// table, which the reconciler alone writes, is only a hint: a request that
// beats its row takes the function to the same shard, and waits there. So a
// row never means "ready", and shards need no protocol between them. Whether a
// request is for the current incarnation is decided at the owner.
package router

import (
	"sync/atomic"

	"github.com/galgo-mq/galgo/internal/replication"
)

// Owner returns the shard that owns a partition. Neighbouring partitions,
// topics and streams land on different shards.
func Owner(id replication.LogID, shards int) int {
	return int((uint64(id.Stream) + uint64(id.Topic) + uint64(id.Partition)) % uint64(shards))
}

// Router is safe for concurrent use.
type Router struct {
	shards int
	table  atomic.Pointer[table]
	// Fallbacks counts the requests that found no row.
	Fallbacks atomic.Uint64
}

type table struct {
	version uint64
	owners  map[replication.LogID]int
}

// New returns a router with an empty table.
func New(shards int) *Router {
	r := &Router{shards: shards}
	r.table.Store(&table{})
	return r
}

// Route returns the shard for a request.
func (r *Router) Route(id replication.LogID) int {
	if owner, hinted := r.table.Load().owners[id]; hinted {
		return owner
	}
	r.Fallbacks.Add(1)
	return Owner(id, r.shards)
}

// Publish replaces the table, and returns its new version.
func (r *Router) Publish(ids []replication.LogID) uint64 {
	next := &table{version: r.Version() + 1, owners: make(map[replication.LogID]int, len(ids))}
	for _, id := range ids {
		next.owners[id] = Owner(id, r.shards)
	}
	r.table.Store(next)
	return next.version
}

// Version changes whenever the table does.
func (r *Router) Version() uint64 { return r.table.Load().version }
