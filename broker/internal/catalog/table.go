package catalog

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"

	"github.com/galgo-mq/galgo/sdk/wire"
)

type named interface {
	comparable
	name() string
}

// Table holds streams or topics by id and by name. Changing one copies what it
// touches, so earlier copies of the Table stay as they were.
type Table[T named] struct {
	// rows is indexed by id, and is nil at a free one.
	rows []T
	ids  map[string]uint32
}

// Len returns the number of rows.
func (t *Table[T]) Len() int { return len(t.ids) }

// ByID returns a row, or nil.
func (t *Table[T]) ByID(id uint32) (row T) {
	if uint64(id) < uint64(len(t.rows)) {
		return t.rows[id]
	}
	return row
}

// Find returns the row that a client means, or nil.
func (t *Table[T]) Find(identifier wire.Identifier) (row T) {
	if identifier.Name == "" {
		return t.ByID(identifier.ID)
	}
	if id, found := t.ids[identifier.Name]; found {
		return t.rows[id]
	}
	return row
}

// All yields the rows in order of id.
func (t *Table[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		var free T
		for _, row := range t.rows {
			if row != free && !yield(row) {
				return
			}
		}
	}
}

func (t *Table[T]) hasName(name string) bool {
	_, found := t.ids[name]
	return found
}

func (t *Table[T]) freeID() uint32 {
	var free T
	if id := slices.Index(t.rows, free); id >= 0 {
		return uint32(id)
	}
	return uint32(len(t.rows))
}

// put adds or replaces a row, or removes it if row is nil.
func (t *Table[T]) put(id uint32, row T) {
	var free T
	old := t.ByID(id)
	rows := make([]T, max(len(t.rows), int(id)+1))
	copy(rows, t.rows)
	rows[id], t.rows = row, rows
	if old != free && row != free && old.name() == row.name() {
		return
	}
	ids := make(map[string]uint32, len(t.ids)+1)
	maps.Copy(ids, t.ids)
	if t.ids = ids; old != free {
		delete(ids, old.name())
	}
	if row != free {
		ids[row.name()] = id
	}
}

// MarshalJSON writes the rows as a list, with null at each free id.
func (t Table[T]) MarshalJSON() ([]byte, error) { return json.Marshal(t.rows) }

// UnmarshalJSON is as strict as the snapshot around it.
func (t *Table[T]) UnmarshalJSON(encoded []byte) error {
	var free T
	if err := decode(encoded, &t.rows); err != nil {
		return err
	}
	t.ids = map[string]uint32{}
	for id, row := range t.rows {
		if row != free {
			t.ids[row.name()] = uint32(id)
		}
	}
	return nil
}
