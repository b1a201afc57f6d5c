package shard

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/galgo-mq/galgo/core/internal/dedup"
	"github.com/galgo-mq/galgo/core/internal/segment"
	"github.com/galgo-mq/galgo/internal/fields"
)

// state is what a partition's committed records add up to, beside its messages.
type state struct {
	// start is the first offset that has not been trimmed.
	start      uint64
	offsets    map[Consumer]uint64
	owners     map[uint32]uint64
	dedup      dedup.Slice
	membership []byte
	// remote is shared with views, so it is only ever appended to or cut at its head.
	remote []segment.Remote
	// forgotten is the offset below which a repair lost that list.
	forgotten uint64
}

func (s *state) stored(consumer Consumer) Stored {
	offset, exists := s.offsets[consumer]
	return Stored{exists, offset}
}

// The sections of a checkpoint. Equal states give equal bytes.
const (
	sectionStart      = iota + 2 // offset
	sectionOffsets               // count, (consumer, offset)...
	sectionOwners                // count, (group, generation)...
	sectionDedup                 // see package dedup
	sectionRemote                // count, remote segments
	sectionMembership            // the replicator's
	sectionCatalog               // the catalog's snapshot, in its log only
	sectionForgotten             // offset, after a repair only
)

func (p *Partition) encodeState() []segment.Section {
	sections := p.state.encode()
	if p.isCatalog() {
		sections = append(sections, segment.Section{Tag: sectionCatalog, Bytes: p.env.Catalog.Snapshot()})
	}
	return sections
}

func (s *state) encode() []segment.Section {
	var start, offsets, owners, remote fields.Writer
	start.U64(s.start)
	offsets.Count(len(s.offsets))
	for _, consumer := range slices.SortedFunc(maps.Keys(s.offsets), compareConsumers) {
		writeConsumer(&offsets, consumer)
		offsets.U64(s.offsets[consumer])
	}
	owners.Count(len(s.owners))
	for _, group := range slices.Sorted(maps.Keys(s.owners)) {
		owners.Raw(ownerChange{group, s.owners[group]}.encode())
	}
	remote.Count(len(s.remote))
	for _, copied := range s.remote {
		copied.Write(&remote)
	}
	sections := []segment.Section{
		{Tag: sectionStart, Bytes: start},
		{Tag: sectionOffsets, Bytes: offsets},
		{Tag: sectionOwners, Bytes: owners},
		{Tag: sectionDedup, Bytes: s.dedup.Encode()},
		{Tag: sectionRemote, Bytes: remote},
		{Tag: sectionMembership, Bytes: s.membership},
	}
	if s.forgotten > 0 {
		var forgotten fields.Writer
		forgotten.U64(s.forgotten)
		sections = append(sections, segment.Section{Tag: sectionForgotten, Bytes: forgotten})
	}
	return sections
}

func compareConsumers(a, b Consumer) int {
	switch {
	case a.Group == b.Group:
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name))
	case b.Group:
		return -1
	}
	return 1
}

// decode fills an empty state, and returns the catalog's section if there is one.
func (s *state) decode(sections []segment.Section) (catalog []byte, err error) {
	for _, section := range sections {
		switch section.Tag {
		case sectionDedup:
			s.dedup, err = dedup.Decode(section.Bytes)
		case sectionMembership:
			s.membership = bytes.Clone(section.Bytes)
		case sectionCatalog:
			catalog = section.Bytes
		default:
			err = s.decodeFields(section)
		}
		if err != nil {
			return nil, fmt.Errorf("section %d: %w", section.Tag, err)
		}
	}
	return catalog, nil
}

func (s *state) decodeFields(section segment.Section) error {
	r := fields.NewReader(section.Bytes)
	switch section.Tag {
	case sectionStart:
		s.start = r.U64()
	case sectionOffsets:
		for n := r.Count(consumerSize + 8); n > 0 && !r.Failed(); n-- {
			offsetChange{readConsumer(r), Stored{true, r.U64()}}.apply(s)
		}
	case sectionOwners:
		for range r.Count(4 + 8) {
			ownerChange{r.U32(), r.U64()}.apply(s)
		}
	case sectionRemote:
		for n := r.Count(segment.RemoteSize); n > 0 && !r.Failed(); n-- {
			s.remote = append(s.remote, segment.ReadRemote(r))
		}
	case sectionForgotten:
		s.forgotten = r.U64()
	default:
		r.Require(false) // to skip it would lose it at the next checkpoint
	}
	return r.Finish()
}
