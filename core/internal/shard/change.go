package shard

import (
	"bytes"
	"fmt"

	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/fields"
)

// change is the body of a record that is not a batch or a gap.
type change interface {
	kind() segment.Kind
	encode() []byte
	apply(*state)
}

// decodeChange returns nil for a batch or a gap. It keeps none of the record's bytes.
func decodeChange(record *segment.Record) (change, error) {
	if record.Kind == segment.KindBatch || record.Kind == segment.KindGap {
		return nil, nil
	}
	var c change
	r := fields.NewReader(record.Body)
	switch record.Kind {
	case segment.KindMembership:
		return membershipChange(bytes.Clone(record.Body)), nil
	case segment.KindCommand:
		return commandChange(bytes.Clone(record.Body)), nil
	case segment.KindOffset:
		c = offsetChange{readConsumer(r), Stored{r.Bool(), r.U64()}}
	case segment.KindTrim:
		c = trimChange{r.U64()}
	case segment.KindOwner:
		c = ownerChange{r.U32(), r.U64()}
	case segment.KindTiered:
		c = remoteChange{segment.ReadRemote(r)}
	default:
		c = noChange{}
	}
	if err := r.Finish(); err != nil {
		return nil, fmt.Errorf("the body of its %s record is %w", record.Kind, err)
	}
	return c, nil
}

// offsetChange is: is group, id, name, exists, offset.
type offsetChange struct {
	consumer Consumer
	to       Stored
}

func (offsetChange) kind() segment.Kind { return segment.KindOffset }

func (c offsetChange) encode() []byte {
	w := make(fields.Writer, 0, consumerSize+len(c.consumer.Name)+9)
	writeConsumer(&w, c.consumer)
	w.Bool(c.to.Exists)
	w.U64(c.to.Offset)
	return w
}

func (c offsetChange) apply(s *state) {
	if !c.to.Exists {
		delete(s.offsets, c.consumer)
		return
	}
	if s.offsets == nil {
		s.offsets = map[Consumer]uint64{}
	}
	s.offsets[c.consumer] = c.to.Offset
}

const consumerSize = 1 + 4 + 4

func writeConsumer(w *fields.Writer, c Consumer) {
	w.Bool(c.Group)
	w.U32(c.ID)
	w.Bytes([]byte(c.Name))
}

func readConsumer(r *fields.Reader) Consumer { return Consumer{r.Bool(), r.U32(), string(r.Bytes())} }

// trimChange is: the first offset kept.
type trimChange struct{ below uint64 }

func (trimChange) kind() segment.Kind { return segment.KindTrim }

func (c trimChange) encode() []byte {
	var w fields.Writer
	w.U64(c.below)
	return w
}

func (c trimChange) apply(s *state) {
	s.start = max(s.start, c.below)
	for len(s.remote) > 0 && s.remote[0].End.Offset <= s.start {
		s.remote = s.remote[1:]
	}
}

// ownerChange is: group, generation. Generation 0 forgets the group.
type ownerChange struct {
	group      uint32
	generation uint64
}

func (ownerChange) kind() segment.Kind { return segment.KindOwner }

func (c ownerChange) encode() []byte {
	var w fields.Writer
	w.U32(c.group)
	w.U64(c.generation)
	return w
}

func (c ownerChange) apply(s *state) {
	if c.generation == 0 {
		delete(s.owners, c.group)
		delete(s.offsets, Consumer{Group: true, ID: c.group})
		return
	}
	if s.owners == nil {
		s.owners = map[uint32]uint64{}
	}
	s.owners[c.group] = c.generation
}

// membershipChange is the log's replicas, in the replicator's own encoding.
type membershipChange []byte

func (membershipChange) kind() segment.Kind { return segment.KindMembership }
func (c membershipChange) encode() []byte   { return c }
func (c membershipChange) apply(s *state)   { s.membership = c }

// commandChange is for the catalog, in its own encoding.
type commandChange []byte

func (commandChange) kind() segment.Kind { return segment.KindCommand }
func (c commandChange) encode() []byte   { return c }
func (commandChange) apply(*state)       {}

type noChange struct{}

func (noChange) kind() segment.Kind { return segment.KindNoop }
func (noChange) encode() []byte     { return nil }
func (noChange) apply(*state)       {}
