package shard

import (
	"iter"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/clock"
	"github.com/galgo-mq/galgo/internal/executor"
	"github.com/galgo-mq/galgo/internal/replication"
)

// Key names one incarnation of a partition. The zero Key is the catalog's log.
type Key = replication.LogID

// Spec is what the kernel needs to know of a partition.
type Spec struct {
	Key         Key
	SegmentSize int64
	// Sole marks a partition of a cluster that is meant to have one replica.
	Sole bool
}

// Assignment is the partitions of a committed catalog. It never changes.
type Assignment interface {
	// Revision differs between assignments that differ.
	Revision() uint64
	// Incarnation returns that of the partition with key's ids, or 0 if there is none.
	Incarnation(key Key) uint64
	// Partitions yields the same order each time.
	Partitions() iter.Seq[Spec]
	// Tombstones yields the partitions whose data is to be deleted.
	Tombstones() iter.Seq[Key]
}

// Catalog is the state machine of the catalog's log. All but Assignment are
// called one at a time. If the log has to be opened again, Restore and Apply
// repeat what the catalog has seen, and it must ignore that.
type Catalog interface {
	Assignment() Assignment
	// Restore is given what Snapshot returned after record index. It is not
	// called for a log without a checkpoint.
	Restore(index uint64, snapshot []byte) error
	// Apply is given each committed command. It fails only if it cannot read one.
	Apply(index, time uint64, command []byte) error
	Snapshot() []byte
}

// Env is what all shards share.
type Env struct {
	Store    *segment.Store
	Clock    clock.Clock
	Executor executor.Executor
	Logger   hclog.Logger
	Catalog  Catalog
	// Replicator is nil on a single node.
	Replicator replication.Replicator
	Space      Space
	// MaxSegmentSize, unless 0, seals any log's segments that early.
	MaxSegmentSize int64
	// OnSync, unless nil, is told how long each sync of a log took.
	OnSync func(time.Duration)
	// CatalogChanged is called after a command is applied.
	CatalogChanged func()
	// Closed is called once an installed partition has let go of its files,
	// with the failure that closed it, if one did.
	Closed func(Key, error)

	// Incoming is where state transfers are put together.
	Incoming string

	Counters Counters
	imports  atomic.Uint64
	// catalogApplied is the last record that the catalog has seen. It belongs to
	// whoever has the catalog's log.
	catalogApplied uint64
}

// Counters count what the shards have done.
type Counters struct {
	Parked, Duplicates, Evictions atomic.Uint64
	Refused                       [reasonCount]atomic.Uint64
}
