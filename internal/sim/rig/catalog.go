package rig

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/galgo-mq/galgo/core"
)

// Stream is the one stream that holds a Catalog's topics.
const Stream = 1

// Verb is what a Change does.
type Verb string

// The verbs. One that does not fit the topic's state changes nothing.
const (
	Create Verb = "create"
	Delete Verb = "delete"
	Purge  Verb = "purge"
	Forget Verb = "forget"
)

// Change is a command for a Catalog.
type Change struct {
	Verb       Verb
	Topic      uint32     `json:",omitempty"`
	Partitions uint32     `json:",omitempty"`
	Forgotten  []core.Key `json:",omitempty"`
}

// Command returns the request that commits c.
func (c Change) Command() *core.Command { return &core.Command{Body: encode(c)} }

func encode[T Change | *State](value T) []byte {
	b, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return b
}

// Catalog is the least that can stand in for the broker's. An incarnation is
// the index of the command that made it. The zero value is empty.
type Catalog struct {
	SegmentSize int64

	state atomic.Pointer[State]
}

// State is a Catalog at one revision. It never changes.
type State struct {
	Index      uint64
	Live, Dead []core.Key

	segmentSize int64
}

// State returns the catalog as it is now.
func (c *Catalog) State() *State {
	if c.state.Load() == nil {
		c.state.CompareAndSwap(nil, &State{})
	}
	return c.state.Load()
}

func (c *Catalog) Assignment() core.Assignment { return c.State() }

func (c *Catalog) Snapshot() []byte { return encode(c.State()) }

func (c *Catalog) Restore(index uint64, snapshot []byte) error {
	if index <= c.State().Index {
		return nil
	}
	restored := &State{segmentSize: c.SegmentSize}
	if err := json.Unmarshal(snapshot, restored); err != nil {
		return err
	}
	c.state.Store(restored)
	return nil
}

func (c *Catalog) Apply(index, _ uint64, command []byte) error {
	if index <= c.State().Index {
		return nil
	}
	var change Change
	if err := json.Unmarshal(command, &change); err != nil {
		return err
	}
	next := c.State().After(index, change)
	next.segmentSize = c.SegmentSize
	c.state.Store(next)
	return nil
}

// After returns the state that follows a change.
func (s *State) After(index uint64, change Change) *State {
	next := &State{Index: index, Dead: slices.Clone(s.Dead)}
	var partitions uint32
	for _, key := range s.Live {
		if key.Topic == change.Topic && (change.Verb == Delete || change.Verb == Purge) {
			next.Dead = append(next.Dead, key)
			partitions++
		} else {
			next.Live = append(next.Live, key)
		}
	}
	switch {
	case change.Verb == Create && s.Key(change.Topic, 0).Incarnation == 0:
		partitions = change.Partitions
	case change.Verb == Delete:
		partitions = 0
	case change.Verb == Forget:
		next.Dead = slices.DeleteFunc(next.Dead, func(key core.Key) bool { return slices.Contains(change.Forgotten, key) })
	}
	for partition := range partitions {
		next.Live = append(next.Live, core.Key{Stream: Stream, Topic: change.Topic, Partition: partition, Incarnation: index})
	}
	slices.SortFunc(next.Live, compareIDs)
	return next
}

func compareIDs(a, b core.Key) int {
	return cmp.Or(cmp.Compare(a.Stream, b.Stream), cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
}

// Key returns a partition's key, whose incarnation is 0 if there is no such partition.
func (s *State) Key(topic, partition uint32) core.Key {
	key := core.Key{Stream: Stream, Topic: topic, Partition: partition}
	key.Incarnation = s.Incarnation(key)
	return key
}

func (s *State) Revision() uint64 { return s.Index }

func (s *State) Incarnation(key core.Key) uint64 {
	if i, found := slices.BinarySearchFunc(s.Live, key, compareIDs); found {
		return s.Live[i].Incarnation
	}
	return 0
}

func (s *State) Partitions() iter.Seq[core.Spec] {
	return func(yield func(core.Spec) bool) {
		for _, key := range s.Live {
			if !yield(core.Spec{Key: key, SegmentSize: s.segmentSize}) {
				return
			}
		}
	}
}

func (s *State) Tombstones() iter.Seq[core.Key] { return slices.Values(s.Dead) }
