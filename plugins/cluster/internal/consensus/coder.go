package consensus

import (
	"github.com/galgo-mq/galgo/internal/fields"
	"github.com/galgo-mq/galgo/internal/replication"
)

// coder reads fields if r is set, and otherwise writes them, so that each layout
// is spelt out once.
type coder struct {
	r *fields.Reader
	// records is what follows a message's head.
	records []byte

	w     fields.Writer
	parts [][]byte
}

func (c *coder) require(valid bool) {
	if c.r != nil {
		c.r.Require(valid)
	}
}

func (c *coder) numbers(values ...*uint64) {
	for _, v := range values {
		if c.r != nil {
			*v = c.r.U64()
		} else {
			c.w.U64(*v)
		}
	}
}

func (c *coder) small(v *uint32) {
	if c.r != nil {
		*v = c.r.U32()
	} else {
		c.w.U32(*v)
	}
}

func (c *coder) flag(v *bool) {
	if c.r != nil {
		*v = c.r.Bool()
	} else {
		c.w.Bool(*v)
	}
}

func (c *coder) bytes(v *[]byte) {
	if c.r != nil {
		*v = c.r.Bytes()
	} else {
		c.w.Bytes(*v)
	}
}

func (c *coder) text(v *string) {
	if c.r != nil {
		*v = string(c.r.Bytes())
	} else {
		c.w.Bytes([]byte(*v))
	}
}

func (c *coder) log(id *replication.LogID) {
	c.small(&id.Stream)
	c.small(&id.Topic)
	c.small(&id.Partition)
	c.numbers(&id.Incarnation)
}

// list codes a count and the items, which take at least itemSize bytes each.
func list[T any](c *coder, items *[]T, itemSize int, code func(*T)) {
	if c.r == nil {
		c.w.Count(len(*items))
	} else if n := c.r.Count(itemSize); n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		code(&(*items)[i])
	}
}

func (c *coder) entries(entries *[]replication.Entry) {
	list(c, entries, 8+8+4, func(entry *replication.Entry) {
		size := uint32(len(entry.Data))
		c.numbers(&entry.Index, &entry.Term)
		switch c.small(&size); {
		case c.r == nil:
			c.parts = append(c.parts, entry.Data)
		case uint64(size) > uint64(len(c.records)):
			c.require(false)
		default:
			entry.Data, c.records = c.records[:size:size], c.records[size:]
		}
	})
}
