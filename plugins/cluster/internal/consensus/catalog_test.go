package consensus_test

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/galgo-mq/galgo/core"
	"github.com/galgo-mq/galgo/internal/replication"
)

// catalog stands in for the broker's. Each topic has one partition.
type catalog struct {
	self        string
	roster      []string
	segmentSize int64
	state       catalogState
	replaced    func()
}

type catalogState struct {
	Index   uint64
	Members []string
	Topics  []topic
}

type topic struct {
	ID uint32
	replication.Placement
}

func (t topic) key() core.Key { return core.Key{Topic: t.ID, Incarnation: t.Created} }

// command has one of its lists set.
type command struct {
	Topic                        uint32
	Create, Move, Settle, Roster []string
	Purge                        bool
	// Of, unless 0, is the incarnation that it is for.
	Of uint64
}

func mustJSON[T any](value T) []byte {
	b, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return b
}

func (c *catalog) Snapshot() []byte { return mustJSON(c.state) }

func (c *catalog) Restore(index uint64, snapshot []byte) error {
	if index <= c.state.Index {
		return nil
	}
	c.state = catalogState{}
	c.replaced()
	return json.Unmarshal(snapshot, &c.state)
}

func (c *catalog) Apply(index, _ uint64, encoded []byte) error {
	if index <= c.state.Index {
		return nil
	}
	var cmd command
	if err := json.Unmarshal(encoded, &cmd); err != nil {
		return err
	}
	c.state.Index, c.state.Topics = index, slices.Clone(c.state.Topics)
	c.replaced()
	t := c.topic(cmd.Topic)
	switch {
	case cmd.Roster != nil:
		c.state.Members = cmd.Roster
	case t == nil && cmd.Create != nil:
		c.state.Topics = append(c.state.Topics, topic{cmd.Topic, replication.Placement{Replicas: cmd.Create, Created: index}})
	case t == nil || cmd.Of != 0 && cmd.Of != t.Created:
	case cmd.Purge:
		t.Placement = replication.Placement{Replicas: t.Replicas, Created: index}
	case cmd.Move != nil:
		if t.Founders == nil {
			t.Founders = t.Replicas
		}
		t.Leaving = slices.DeleteFunc(slices.Concat(t.Leaving, t.Replicas), func(name string) bool { return slices.Contains(cmd.Move, name) })
		t.Replicas = cmd.Move
	case slices.Equal(cmd.Settle, t.Replicas):
		t.Leaving = nil
	}
	return nil
}

func (c *catalog) topic(id uint32) *topic {
	if i := slices.IndexFunc(c.state.Topics, func(t topic) bool { return t.ID == id }); i >= 0 {
		return &c.state.Topics[i]
	}
	return nil
}

func (c *catalog) Nodes() []string         { return c.roster }
func (*catalog) Changed(replication.LogID) {}

func (c *catalog) Placement(id replication.LogID) (replication.Placement, bool) {
	switch t := c.topic(id.Topic); {
	case id == core.Key{} && c.state.Members != nil:
		return replication.Placement{Replicas: c.state.Members}, true
	case id == core.Key{}:
		return replication.Placement{Replicas: c.roster}, true
	case t != nil && t.key() == id:
		return t.Placement, true
	}
	return replication.Placement{}, false
}

// held is the partitions of one node, at one revision.
type held struct {
	revision uint64
	specs    []core.Spec
}

func (c *catalog) Assignment() core.Assignment {
	h := held{revision: c.state.Index}
	for _, t := range c.state.Topics {
		if slices.Contains(t.Replicas, c.self) || slices.Contains(t.Leaving, c.self) {
			h.specs = append(h.specs, core.Spec{Key: t.key(), SegmentSize: c.segmentSize})
		}
	}
	return h
}

func (h held) Revision() uint64                { return h.revision }
func (h held) Partitions() iter.Seq[core.Spec] { return slices.Values(h.specs) }
func (held) Tombstones() iter.Seq[core.Key]    { return slices.Values([]core.Key(nil)) }

func (h held) Incarnation(key core.Key) uint64 {
	for _, spec := range h.specs {
		if spec.Key.Topic == key.Topic {
			return spec.Key.Incarnation
		}
	}
	return 0
}
