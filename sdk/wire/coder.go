package wire

import (
	"bytes"
	"encoding/json"
	"math"
	"sync"
	"unicode/utf8"
)

// Body is a pointer to a request or reply body of this package.
type Body interface {
	// code lists the body's fields once, for both directions.
	code(c *coder)
}

// Append appends body to b, as dialect lays it out. It fails with a [Status]
// if a value does not fit its field, such as a name of 256 bytes.
func Append(b []byte, dialect Dialect, body Body) ([]byte, error) {
	return run(coder{buf: b, dialect: dialect}, body)
}

// Decode fills body, which should be zero, from b. It fails with the [Status]
// that a server should answer.
func Decode(b []byte, dialect Dialect, body Body) error {
	_, err := run(coder{buf: b, dialect: dialect, decoding: true}, body)
	return err
}

// coders saves each call an allocation: whatever a Body is given escapes.
var coders = sync.Pool{New: func() any { return new(coder) }}

func run(start coder, body Body) ([]byte, error) {
	c := coders.Get().(*coder)
	*c = start
	body.code(c)
	buf, err := c.buf, c.err
	*c = coder{}
	coders.Put(c)
	return buf, err
}

// coder moves fields to or from bytes. When decoding, buf is what is left to
// read, and after a failure every field reads as zero.
type coder struct {
	buf      []byte
	dialect  Dialect
	decoding bool
	err      error
}

func (c *coder) native() bool { return c.dialect != V011 }

func (c *coder) fail(status Status) {
	if c.err == nil {
		c.err = status
	}
	if c.decoding {
		c.buf = nil
	}
}

func (c *coder) require(valid bool) {
	if !valid {
		c.fail(StatusInvalidCommand)
	}
}

// end refuses bytes after the last field. Most bodies allow them.
func (c *coder) end() { c.require(!c.decoding || len(c.buf) == 0) }

func (c *coder) take(n uint64) []byte {
	taken := c.peek(n)
	c.buf = c.buf[len(taken):]
	return taken
}

func (c *coder) peek(n uint64) []byte {
	if n > uint64(len(c.buf)) {
		c.fail(StatusInvalidCommand)
		return nil
	}
	return c.buf[:n:n]
}

func (c *coder) fixed(v []byte) {
	if c.decoding {
		copy(v, c.take(uint64(len(v))))
	} else {
		c.buf = append(c.buf, v...)
	}
}

func (c *coder) u8(v *uint8) {
	if !c.decoding {
		c.buf = append(c.buf, *v)
	} else if b := c.take(1); b != nil {
		*v = b[0]
	}
}

func (c *coder) u16(v *uint16) {
	if !c.decoding {
		c.buf = le.AppendUint16(c.buf, *v)
	} else if b := c.take(2); b != nil {
		*v = le.Uint16(b)
	}
}

func (c *coder) u32(v *uint32) {
	if !c.decoding {
		c.buf = le.AppendUint32(c.buf, *v)
	} else if b := c.take(4); b != nil {
		*v = le.Uint32(b)
	}
}

func (c *coder) u64(v *uint64) {
	if !c.decoding {
		c.buf = le.AppendUint64(c.buf, *v)
	} else if b := c.take(8); b != nil {
		*v = le.Uint64(b)
	}
}

func (c *coder) bool(v *bool) {
	var b uint8
	if *v {
		b = 1
	}
	c.u8(&b)
	if c.decoding {
		*v = b != 0
	}
}

// flag codes whether something is present. Only 1 says that it is.
func (c *coder) flag(present bool) bool {
	var b uint8
	if present {
		b = 1
	}
	c.u8(&b)
	return b == 1
}

func (c *coder) f32(v *float32) {
	bits := math.Float32bits(*v)
	if c.u32(&bits); c.decoding {
		*v = math.Float32frombits(bits)
	}
}

// u32s codes numbers behind their count.
func (c *coder) u32s(list *[]uint32) {
	count := c.length32(len(*list))
	if c.decoding && count > 0 {
		*list = make([]uint32, len(c.peek(4*count))/4)
	}
	for i := range *list {
		c.u32(&(*list)[i])
	}
}

// length8 and length32 code a length: n when encoding, the stored one otherwise.
func (c *coder) length8(n int) uint64 {
	c.require(n <= math.MaxUint8)
	length := uint8(n)
	c.u8(&length)
	return uint64(length)
}

func (c *coder) length32(n int) uint64 {
	c.require(uint64(n) <= math.MaxUint32)
	length := uint32(n)
	c.u32(&length)
	return uint64(length)
}

func (c *coder) raw(v *[]byte, length uint64) {
	switch {
	case !c.decoding:
		c.buf = append(c.buf, *v...)
	case length > 0:
		*v = c.take(length)
	}
}

func (c *coder) bytes8(v *[]byte)  { c.raw(v, c.length8(len(*v))) }
func (c *coder) bytes32(v *[]byte) { c.raw(v, c.length32(len(*v))) }

// rest codes bytes that run to the end of the body.
func (c *coder) rest(v *[]byte) { c.raw(v, uint64(len(c.buf))) }

func (c *coder) text(v *string, length uint64) {
	if c.decoding {
		*v = string(c.take(length))
	} else {
		c.buf = append(c.buf, *v...)
	}
	c.require(utf8.ValidString(*v))
}

func (c *coder) text8(v *string)  { c.text(v, c.length8(len(*v))) }
func (c *coder) text32(v *string) { c.text(v, c.length32(len(*v))) }

func (c *coder) name(v *string) {
	c.text8(v)
	c.require(*v != "")
}

// sized codes the fields of inner behind their length as a u32.
func (c *coder) sized(inner func()) {
	start := len(c.buf)
	length := c.length32(0)
	if !c.decoding {
		inner()
		le.PutUint32(c.buf[start:], uint32(len(c.buf)-start-4))
		return
	}
	block := c.take(length)
	after := c.buf
	c.buf = block
	inner()
	c.end()
	if c.err == nil {
		c.buf = after
	}
}

// codeJSON codes a whole body of one of Galgo's own commands.
func codeJSON[T any](c *coder, v *T) {
	if c.decoding {
		c.require(json.Unmarshal(c.take(uint64(len(c.buf))), v) == nil)
		return
	}
	text, err := json.Marshal(v)
	c.require(err == nil)
	c.buf = append(c.buf, text...)
}

// codeStrictJSON refuses unknown members: a misspelt one must not turn a dry run
// into a real one.
func codeStrictJSON[T any](c *coder, v *T) {
	if c.decoding {
		strict := json.NewDecoder(bytes.NewReader(c.buf))
		strict.DisallowUnknownFields()
		c.require(strict.Decode(new(T)) == nil)
	}
	codeJSON(c, v)
}

type bodyOf[T any] interface {
	*T
	Body
}

// items codes count elements. The list grows as they are read, so a count
// that overstates allocates nothing.
func items[T any, P bodyOf[T]](c *coder, list *[]T, count uint64) {
	if !c.decoding {
		for i := range *list {
			P(&(*list)[i]).code(c)
		}
		return
	}
	for ; count > 0 && c.err == nil; count-- {
		decodeItem[T, P](c, list)
	}
}

// counted codes a list behind its count as a u32.
func counted[T any, P bodyOf[T]](c *coder, list *[]T) {
	items[T, P](c, list, c.length32(len(*list)))
}

// untilEnd codes a list that fills the rest of the body.
func untilEnd[T any, P bodyOf[T]](c *coder, list *[]T) {
	if !c.decoding {
		items[T, P](c, list, 0)
		return
	}
	for len(c.buf) > 0 {
		decodeItem[T, P](c, list)
	}
}

func decodeItem[T any, P bodyOf[T]](c *coder, list *[]T) {
	var zero T
	*list = append(*list, zero)
	P(&(*list)[len(*list)-1]).code(c)
}
