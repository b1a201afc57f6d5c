package core

import (
	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/core/internal/shard"
)

// What the kernel needs of the catalog. Each is described where it is declared.
type (
	Key        = shard.Key
	Spec       = shard.Spec
	Catalog    = shard.Catalog
	Assignment = shard.Assignment
)

// The requests, and their parts.
type (
	Request     = shard.Request
	Append      = shard.Append
	StoreOffset = shard.StoreOffset
	Claim       = shard.Claim
	Trim        = shard.Trim
	Command     = shard.Command
	Plan        = shard.Plan
	Readers     = shard.Readers
	Watch       = shard.Watch
	Unwatch     = shard.Unwatch
	Mend        = shard.Mend

	Call     = shard.Call
	Write    = shard.Write
	Identity = dedup.Identity
	Consumer = shard.Consumer
	Stored   = shard.Stored
)

// Reading a Plan's View, outside the shard.
type (
	Query   = segment.Query
	Batches = segment.Batches
	Part    = segment.Part
	Damage  = segment.Damage
)

// The failures of a read that are worth another try.
var (
	ErrGone         = segment.ErrGone
	ErrNoDescriptor = segment.ErrNoDescriptor
)
