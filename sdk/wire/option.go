package wire

import "unicode/utf8"

// ValueKind is the type of an option's or a user header's bytes.
type ValueKind uint8

// The kinds of value.
const (
	KindRaw ValueKind = iota + 1
	KindText
	KindBool
	KindInt8
	KindInt16
	KindInt32
	KindInt64
	KindInt128
	KindUint8
	KindUint16
	KindUint32
	KindUint64
	KindUint128
	KindFloat32
	KindFloat64
)

// Value is 1 to 255 bytes and their type.
type Value struct {
	Kind  ValueKind
	Bytes []byte
}

// TextValue returns s as a value. Every option accepts its text form.
func TextValue(s string) Value { return Value{KindText, []byte(s)} }

func (v *Value) code(c *coder) {
	c.u8((*uint8)(&v.Kind))
	c.bytes32(&v.Bytes)
	c.require(v.Kind != 0 && len(v.Bytes) >= 1 && len(v.Bytes) <= 255)
}

// UserHeader is one entry of a message's headers.
type UserHeader struct {
	Key, Value Value
}

func (h *UserHeader) code(c *coder) {
	h.Key.code(c)
	h.Value.code(c)
}

// UserHeaders is the usual content of [Message.Headers]. A broker never reads
// it, since a client may have encrypted it.
type UserHeaders []UserHeader

func (h *UserHeaders) code(c *coder) { untilEnd(c, (*[]UserHeader)(h)) }

// Option is a setting of a stream or a topic.
type Option struct {
	Key   string
	Value Value
}

func (o *Option) code(c *coder) {
	key := TextValue(o.Key)
	key.code(c)
	c.require(key.Kind == KindText && utf8.Valid(key.Bytes))
	if c.decoding {
		o.Key = string(key.Bytes)
	}
	o.Value.code(c)
}

const (
	maxOptions     = 1024
	maxOptionBytes = 100_000
)

// options codes options that run to the end of the body.
func (c *coder) options(list *[]Option) {
	if c.decoding && len(c.buf) > maxOptionBytes {
		c.fail(StatusOptionsTooLarge)
	}
	start := len(c.buf)
	untilEnd(c, list)
	if len(*list) > maxOptions || !c.decoding && len(c.buf)-start > maxOptionBytes {
		c.fail(StatusOptionsTooLarge)
		return
	}
	seen := make(map[string]bool, len(*list))
	for _, option := range *list {
		c.require(!seen[option.Key])
		seen[option.Key] = true
	}
}

func (c *coder) options32(list *[]Option) { c.sized(func() { c.options(list) }) }
