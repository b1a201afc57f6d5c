package memfs

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
)

const sectorSize = 512

// Kill returns a new file system as killing the process leaves this one: the
// same content, as unsynced as it was, with no lock held and no fault set.
func (f *FS) Kill() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	copies := copier{}
	next := &FS{root: copies.of(f.root), free: f.free}
	for _, m := range f.journal {
		m.from.dir, m.to.dir, m.node = copies.of(m.from.dir), copies.of(m.to.dir), copies.of(m.node)
		next.journal = append(next.journal, m)
	}
	return next
}

// copier maps nodes to their copies.
type copier map[*node]*node

func (c copier) of(n *node) *node {
	if n == nil || c[n] != nil {
		return c[n]
	}
	next := &node{content: bytes.Clone(n.content), synced: bytes.Clone(n.synced), edits: slices.Clone(n.edits), gone: n.gone, allocatedTo: n.allocatedTo}
	c[n] = next
	next.names, next.syncedNames = c.ofAll(n.names), c.ofAll(n.syncedNames)
	return next
}

func (c copier) ofAll(names map[string]*node) map[string]*node {
	names = maps.Clone(names)
	for base, n := range names {
		names[base] = c.of(n)
	}
	return names
}

// PowerCut returns a new file system as a power cut might leave this one. Each
// unsynced write is kept, dropped or torn at sectors, and each unsynced
// truncation or change of a name holds or not. A nil rng drops them all.
func (f *FS) PowerCut(rng *rand.Rand) *FS {
	next := f.Kill()
	next.settle(func(move) bool { return rng != nil && rng.IntN(2) == 0 })
	next.journal = nil
	next.root.cut(rng)
	return next
}

func (n *node) cut(rng *rand.Rand) {
	n.names = maps.Clone(n.syncedNames)
	for _, base := range slices.Sorted(maps.Keys(n.names)) {
		n.names[base].cut(rng)
	}
	if rng != nil {
		for _, e := range n.edits {
			n.synced = e.interrupt(n.synced, rng)
		}
	}
	n.content, n.edits = append(n.content[:0], n.synced...), nil
}

// interrupt applies all of an edit, some of it or none.
func (e edit) interrupt(content []byte, rng *rand.Rand) []byte {
	if rng.IntN(2) == 0 {
		return e.apply(content)
	}
	if e.truncate {
		return content
	}
	size, end := len(content), e.offset+len(e.bytes)
	if torn := rng.IntN(2) == 0; torn {
		for from := e.offset; from < end; {
			to := min(end, from/sectorSize*sectorSize+sectorSize)
			if rng.IntN(2) == 0 {
				content = edit{offset: from, bytes: e.bytes[from-e.offset : to-e.offset]}.apply(content)
			}
			from = to
		}
	}
	// The size reaches the disk apart from the data.
	switch rng.IntN(3) {
	case 0:
		return grow(content, end)
	case 1:
		return content[:size]
	default:
		return content
	}
}
