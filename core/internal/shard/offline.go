package shard

import "github.com/galgo-mq/galgo/core/internal/segment"

// This file tells the tools that read a closed log what its bytes mean.

// CheckState returns the remote segments in a checkpoint's sections, and fails
// if a partition could not be opened from those.
func CheckState(sections []segment.Section) ([]segment.Remote, error) {
	var s state
	_, err := s.decode(sections)
	return s.remote, err
}

// StateFrom returns the sections of a partition that has given up its messages
// below start, and knows nothing else.
func StateFrom(start uint64) []segment.Section {
	return (&state{start: start, forgotten: start}).encode()
}

// Detail is one field of a record's body. It is Text unless that is empty.
type Detail struct {
	Name   string
	Number uint64
	Text   string
}

// Describe returns the fields of a record's body. It has none for a body that
// the kernel does not interpret.
func Describe(r *segment.Record) ([]Detail, error) {
	decoded, err := decodeChange(r)
	number := func(name string, n uint64) Detail { return Detail{Name: name, Number: n} }
	switch c := decoded.(type) {
	case offsetChange:
		owner := Detail{Name: "consumer", Number: uint64(c.consumer.ID), Text: c.consumer.Name}
		if c.consumer.Group {
			owner.Name = "group"
		}
		if !c.to.Exists {
			return []Detail{owner, {Name: "action", Text: "delete"}}, nil
		}
		return []Detail{owner, number("stored_offset", c.to.Offset)}, nil
	case trimChange:
		return []Detail{number("below", c.below)}, nil
	case ownerChange:
		return []Detail{number("group", uint64(c.group)), number("generation", c.generation)}, nil
	case remoteChange:
		return []Detail{
			number("first_index", c.After.Index+1), number("last_index", c.End.Index),
			number("first_offset", c.After.Offset), number("next_offset", c.End.Offset),
			number("size", uint64(c.Size())), {Name: "object", Text: c.Object},
		}, nil
	}
	return nil, err
}
