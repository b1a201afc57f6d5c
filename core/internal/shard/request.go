package shard

import (
	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Request is a pointer to a struct that embeds a Call. It belongs to the
// kernel from its submission until its Done is called.
type Request interface {
	// Target returns the partition that the request is for.
	Target() Key
	call() *Call
	// parks says whether it waits for a partition to be built, and what it then holds.
	parks() (waits bool, bytes int)
	run(p *Partition)
}

// Call is what every request has.
type Call struct {
	// Key keeps the incarnation that the request first resolved.
	Key Key
	// Done is called exactly once, inside the shard, perhaps before the request's
	// submission returns. It must not block.
	Done func()
	// Status is the outcome. Only StatusOutcomeUnknown leaves open whether a
	// write was applied.
	Status wire.Status
}

func (c *Call) Target() Key        { return c.Key }
func (c *Call) call() *Call        { return c }
func (c *Call) parks() (bool, int) { return true, 0 }

func (c *Call) finish(status wire.Status) {
	c.Status = status
	c.Done()
}

// Write is what every request that appends a record has.
type Write struct {
	Call
	Identity dedup.Identity
	// Sync holds the answer back until the record is on the disk.
	Sync bool

	// Result is the first outcome, for a repeat too.
	Result dedup.Result
	Repeat bool
}

// Append stores a batch, which it stamps in place. The batch supplies the
// Identity's producer, and its digest if MatchContent is set.
type Append struct {
	Write
	Batch wire.VerifiedBatch
	// OnlyRepeat stores nothing: a batch that is no repeat gets StatusNotFound.
	OnlyRepeat bool
}

func (a *Append) parks() (bool, int) { return true, len(a.Batch.Bytes()) }

// Consumer is the owner of a stored offset: a group, by its id, or a single
// consumer, by its name or else its id.
type Consumer struct {
	Group bool
	ID    uint32
	Name  string
}

// Stored is a consumer's stored offset, if it has one.
type Stored struct {
	Exists bool
	Offset uint64
}

// Next returns the offset that the consumer reads next.
func (s Stored) Next() uint64 {
	if !s.Exists {
		return 0
	}
	return s.Offset + 1
}

// StoreOffset sets a consumer's stored offset, or deletes it.
type StoreOffset struct {
	Write
	Consumer Consumer
	// Generation is a group member's owner generation. A lower one than the
	// partition has seen is refused.
	Generation uint64
	To         Stored
	// Unchecked allows an offset that no message has yet.
	Unchecked bool
	// ForwardOnly leaves a higher offset as it is.
	ForwardOnly bool
	// If, unless nil, is what must be stored now.
	If *Stored
}

// Claim commits a group's owner generation. Generation 0 forgets the group
// and its offset.
type Claim struct {
	Write
	Group      uint32
	Generation uint64
}

// Trim gives up the messages below an offset. Sealed segments that hold no
// others are deleted.
type Trim struct {
	Write
	Below uint64
	// Roll also seals the active segment.
	Roll bool

	Overtaken []Overtaken
}

// Command appends to the catalog's log. Done is called straight after the
// catalog has applied it, before anything else runs there.
type Command struct {
	Write
	Body []byte
}

// Plan takes a snapshot of the applied state, to read outside the shard.
type Plan struct {
	Call
	Consumer Consumer
	// Passive is for statistics: it neither waits for a build nor keeps the
	// partition from resting, and a follower answers it too.
	Passive bool

	View segment.View
	// Start is the first offset kept, and End the next to be given.
	Start, End uint64
	// Stored and Generation are the consumer's.
	Stored     Stored
	Generation uint64
	// Leading says that this replica serves, as the leader of Term. A deposed
	// leader may believe so for a moment, but can commit nothing.
	Leading bool
	Term    uint64
	// Index is that of the last applied record.
	Index uint64
}

func (p *Plan) parks() (bool, int) { return !p.Passive, 0 }

// Readers is a passive Plan that also shows every stored offset.
type Readers struct {
	Plan
	// Visit is called inside the shard, once Start and End are set. It must not block.
	Visit func(Consumer, Stored)
}

func (*Readers) parks() (bool, int) { return false, 0 }

// Watch is done once the partition's End exceeds Beyond, or when there is
// another reason to plan again.
type Watch struct {
	Call
	Beyond uint64

	// slot is one more than its place in the partition's watches, or else 0.
	slot int
}

func (*Watch) parks() (bool, int) { return false, 0 }

// Unwatch ends a Watch, unless that is done already.
type Unwatch struct {
	Call
	Watch *Watch
}

func (*Unwatch) parks() (bool, int) { return false, 0 }
