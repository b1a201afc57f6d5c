package client

import (
	"time"

	"github.com/galgo-mq/galgo/sdk/wire"
)

// Position is where reading starts in a partition. The zero value is [First].
type Position struct {
	kind  wire.StrategyKind
	value uint64
}

// First is the oldest message kept.
func First() Position { return Position{} }

// Last is the newest message. A [Partition.Poll] reads the newest MaxMessages.
func Last() Position { return Position{kind: wire.FromLast} }

// AtOffset is the first message at or after offset.
func AtOffset(offset uint64) Position { return Position{wire.FromOffset, offset} }

// AtTime is the first message stored at or after t.
func AtTime(t time.Time) Position { return Position{wire.FromTime, uint64(max(t.UnixMicro(), 0))} }

// AfterStored is the message after the consumer's stored offset, or the first
// if it has none.
func AfterStored() Position { return Position{kind: wire.FromNext} }

func (p Position) strategy() wire.Strategy {
	if p.kind == 0 {
		return wire.Strategy{Kind: wire.FromFirst}
	}
	return wire.Strategy{Kind: p.kind, Value: p.value}
}
