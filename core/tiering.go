package core

import (
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/core/internal/shard"
)

// The requests of tiering, and what they work with. Each is described where it is declared.
type (
	Tier   = shard.Tier
	Evict  = shard.Evict
	Settle = shard.Settle

	Span    = segment.Span
	Upload  = segment.Upload
	Remote  = segment.Remote
	Table   = segment.Table
	Archive = segment.Archive
)

const (
	// BlockSize is how much of a remote segment each of its checksums covers.
	BlockSize = segment.BlockSize
	// MaxRemoteSegments bounds those of one partition.
	MaxRemoteSegments = shard.MaxRemoteSegments
)

// ErrCold means that a read needs a remote segment, and would not wait for it.
var ErrCold = segment.ErrCold
