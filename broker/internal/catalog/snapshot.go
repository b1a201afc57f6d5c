package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
)

type snapshot struct {
	View     *View                   `json:"view"`
	Sessions []storedSession         `json:"sessions"`
	Modules  map[string]*moduleState `json:"modules"`
	// Position may be below the checkpoint's index, which also counts the records
	// that are no commands. Every replica must have the same. A single node has none.
	Position *uint64 `json:"position,omitempty"`
}

// Snapshot implements [core.Catalog].
func (c *Catalog) Snapshot() []byte {
	c.mu.RLock()
	defer c.mu.RUnlock()
	s := snapshot{View: c.View(), Modules: c.modules}
	if s.View.self != "" {
		s.Position = new(c.Position())
	}
	for _, number := range slices.Sorted(maps.Keys(c.sessions)) {
		s.Sessions = append(s.Sessions, c.sessions[number].stored())
	}
	return encode(&s)
}

// Restore implements [core.Catalog]. In a cluster the catalog may be in use, so
// sessions keep their identity, and whoever waits for a change is woken.
func (c *Catalog) Restore(index uint64, encoded []byte) error {
	if index <= c.Position() {
		return nil
	}
	s := snapshot{View: &View{self: c.View().self}, Modules: map[string]*moduleState{}}
	if err := decode(encoded, &s); err != nil {
		return fmt.Errorf("cannot read the catalog's snapshot, which a newer Galgo may have written: %w", err)
	}
	if !s.isSound() {
		return errors.New("the catalog's snapshot contradicts itself")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.modules = s.Modules
	c.restoreSessions(s.Sessions)
	for topic, group := range s.View.Groups() {
		group.superseded = make(chan struct{})
		for _, member := range group.Members {
			session := c.sessions[member.Session]
			session.groups = append(session.groups, topic.GroupTarget(group))
		}
	}
	var superseded []*Group
	for _, group := range c.View().Groups() {
		superseded = append(superseded, group)
	}
	c.publish(s.View, *cmp.Or(s.Position, &index), superseded)
	c.notify("")
	return nil
}

// isSound says whether all that the snapshot refers to is in it. A checksum
// does not show that, as a backup's may be made anew.
func (s *snapshot) isSound() bool {
	if s.View == nil || s.Modules == nil {
		return false
	}
	for _, state := range s.Modules {
		if state == nil || state.Entries == nil {
			return false
		}
	}
	sessions := map[uint64]bool{}
	for _, session := range s.Sessions {
		sessions[session.Number] = true
	}
	var partitions, groups int
	for stream := range s.View.Streams.All() {
		if s.View.Streams.ByID(stream.ID) != stream {
			return false
		}
		for topic := range stream.Topics.All() {
			if topic.Stream != stream.ID || stream.Topics.ByID(topic.Topic) != topic || !topic.hasSoundGroups(sessions) {
				return false
			}
			partitions, groups = partitions+len(topic.Partitions), groups+len(topic.Groups)
		}
	}
	return partitions == s.View.PartitionCount && groups == s.View.GroupCount
}

func (t *Topic) hasSoundGroups(sessions map[uint64]bool) bool {
	return !slices.ContainsFunc(t.Groups, func(g *Group) bool {
		return g == nil || len(g.Owners) > len(t.Partitions) || slices.ContainsFunc(g.Members, func(m Member) bool { return !sessions[m.Session] })
	})
}
