package memfs

import (
	"slices"
	"syscall"
)

// node is a file or a directory, both as it reads and as it is on the disk.
type node struct {
	content, synced []byte
	edits           []edit // unsynced, oldest first
	holder          *lock
	allocatedTo     int64

	names, syncedNames map[string]*node // nil for a file
	gone               bool             // its removal is durable
}

func newDir() *node {
	return &node{names: map[string]*node{}, syncedNames: map[string]*node{}}
}

func (n *node) isDir() bool { return n.names != nil }

// edit is a write at an offset, or a truncation to it.
type edit struct {
	offset   int
	bytes    []byte // never changed, so copies of a file system share them
	truncate bool
}

func (n *node) edit(e edit) {
	n.content = e.apply(n.content)
	n.edits = append(n.edits, e)
}

func (e edit) apply(content []byte) []byte {
	content = grow(content, e.offset+len(e.bytes))
	if e.truncate {
		return content[:e.offset]
	}
	copy(content[e.offset:], e.bytes)
	return content
}

func grow(content []byte, size int) []byte {
	return append(content, make([]byte, max(0, size-len(content)))...)
}

// name is a place in a directory. An empty base is the directory itself.
type name struct {
	dir  *node
	base string
}

func (n name) node() *node {
	if n.base == "" {
		return n.dir
	}
	return n.dir.names[n.base]
}

func (n name) asDir() (*node, error) {
	switch found := n.node(); {
	case found == nil:
		return nil, syscall.ENOENT
	case !found.isDir():
		return nil, syscall.ENOTDIR
	default:
		return found, nil
	}
}

// move is a rename, a creation (no from) or a removal (no to).
type move struct {
	from, to name
	node     *node
}

func (f *FS) change(m move) {
	if m.from.dir != nil {
		delete(m.from.dir.names, m.from.base)
	}
	if m.to.dir != nil {
		m.to.dir.names[m.to.base] = m.node
	}
	f.journal = append(f.journal, m)
}

// settle makes the chosen moves durable, and with them the earlier ones that
// made or freed the names they use.
func (f *FS) settle(chosen func(move) bool) {
	holds := make([]bool, len(f.journal))
	used := map[name]bool{}
	for i, m := range slices.Backward(f.journal) {
		if chosen(m) || used[m.from] || used[m.to] {
			holds[i], used[m.from], used[m.to] = true, true, true
			delete(used, name{})
		}
	}
	pending := f.journal[:0]
	for i, m := range f.journal {
		if holds[i] {
			m.persist()
		} else {
			pending = append(pending, m)
		}
	}
	clear(f.journal[len(pending):])
	// Nobody will ever sync a directory that is gone.
	f.journal = slices.DeleteFunc(pending, func(m move) bool {
		return (m.from.dir == nil || m.from.dir.gone) && (m.to.dir == nil || m.to.dir.gone)
	})
}

func (m move) persist() {
	if m.from.dir != nil {
		delete(m.from.dir.syncedNames, m.from.base)
	}
	if m.to.dir != nil {
		m.to.dir.syncedNames[m.to.base] = m.node
	} else {
		m.node.gone = true
	}
}
