package catalog

import (
	"errors"
	"slices"
)

// Export returns a snapshot for a backup: that of a single node with no sessions.
func (c *Catalog) Export() []byte {
	c.mu.RLock()
	defer c.mu.RUnlock()
	view := c.View().withTopics(standAlone)
	view.Roster, view.Dead = nil, nil
	return encode(&snapshot{View: view, Modules: c.modules, Position: new(c.Position())})
}

// withTopics returns a copy of the view, in which edit has changed a copy of each topic.
func (v View) withTopics(edit func(*Topic)) *View {
	v.Streams.rows = slices.Clone(v.Streams.rows)
	for stream := range v.Streams.All() {
		edited := *stream
		edited.Topics.rows = slices.Clone(stream.Topics.rows)
		for topic := range stream.Topics.All() {
			copied := *topic
			edit(&copied)
			edited.Topics.rows[topic.Topic] = &copied
		}
		v.Streams.rows[stream.ID] = &edited
	}
	return &v
}

func standAlone(t *Topic) {
	t.Options, t.EarlierCounts = t.Options.OnOneNode(), nil
	t.Partitions, t.Groups = slices.Clone(t.Partitions), slices.Clone(t.Groups)
	for i := range t.Partitions {
		t.Partitions[i].Placement = nil
	}
	// A reset that is under way goes too: it may name offsets beyond the backup's.
	for i, group := range t.Groups {
		t.Groups[i] = &Group{ID: group.ID, Name: group.Name, Generation: group.Generation + 1}
	}
}

// Exported is what Export returned.
type Exported struct {
	View     *View
	Position uint64
	modules  map[string]*moduleState
}

// DecodeExport fails for what a newer Galgo has added.
func DecodeExport(encoded []byte) (*Exported, error) {
	var s snapshot
	if err := decode(encoded, &s); err != nil {
		return nil, err
	}
	if !s.isSound() || s.Position == nil || len(s.Sessions) > 0 || s.View.Roster != nil {
		return nil, errors.New("it is no backup's catalog")
	}
	return &Exported{View: s.View, Position: *s.Position, modules: s.Modules}, nil
}

// LiftExpiry gives every topic an unlimited message_expiry.
func (e *Exported) LiftExpiry() {
	e.View = e.View.withTopics(func(t *Topic) { t.Options = t.Options.WithoutExpiry() })
}

// Snapshot returns the one that a new broker with that id starts from.
func (e *Exported) Snapshot(id ClusterID) []byte {
	view := *e.View
	view.ClusterID = string(id)
	return encode(&snapshot{View: &view, Modules: e.modules})
}
