package shape

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/galgo-mq/galgo/plugins/transport-http/internal/fault"
	"github.com/galgo-mq/galgo/sdk/wire"
)

// Size is a number of bytes, which clients read from text with a unit.
type Size uint64

// MarshalText writes the exact number.
func (s Size) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%d B", uint64(s)), nil }

// Schema describes it.
func (Size) Schema() string { return `{"type":"string","pattern":"^[0-9]+ B$"}` }

// ByteList is bytes as an array of numbers, where encoding/json would write base64.
type ByteList []uint16

func byteList(bytes []byte) ByteList {
	return convert(bytes, func(b *byte) uint16 { return uint16(*b) })
}

// convert never returns nil, which would be null in place of an empty array.
func convert[From, To any](list []From, one func(*From) To) []To {
	converted := make([]To, len(list))
	for i := range list {
		converted[i] = one(&list[i])
	}
	return converted
}

// IsName says whether the protocol can carry text as a name.
func IsName(text string) bool { return text != "" && len(text) <= 255 && utf8.ValidString(text) }

// Identifier is an id if it reads as one, and otherwise a name.
type Identifier struct{ wire.Identifier }

// UnmarshalText fails with what the text should have been.
func (id *Identifier) UnmarshalText(text []byte) error {
	if number, err := strconv.ParseUint(string(text), 10, 32); err == nil {
		id.Identifier = wire.Identifier{ID: uint32(number)}
		return nil
	}
	if id.Identifier = (wire.Identifier{Name: string(text)}); !IsName(id.Name) {
		return errors.New("an id, or a name of 1 to 255 bytes of UTF-8")
	}
	return nil
}

// UnmarshalJSON accepts a number or a string.
func (id *Identifier) UnmarshalJSON(raw []byte) error {
	var text string
	if json.Unmarshal(raw, &id.ID) != nil && (json.Unmarshal(raw, &text) != nil || id.UnmarshalText([]byte(text)) != nil) {
		return fault.Unprocessable("consumer_id must be an id, or a name of 1 to 255 bytes, not %.60s", raw)
	}
	return nil
}

// Schema describes it.
func (Identifier) Schema() string { return `{"type":["string","integer"]}` }

// Context names the history that a request is meant for, or that a reply came from.
type Context struct {
	Incarnation     uint64 `json:"incarnation"`
	OwnerGeneration uint64 `json:"owner_generation"`
	MetadataOp      uint64 `json:"metadata_op"`
}

// Fence returns the zero fence for no context.
func (c *Context) Fence() wire.Fence {
	if c == nil {
		return wire.Fence{}
	}
	return wire.Fence(*c)
}

// ContextText is a [Context] within a query.
type ContextText struct{ Context *Context }

// UnmarshalText fails with what the text should have been.
func (c *ContextText) UnmarshalText(text []byte) (err error) {
	if c.Context, err = Decode[Context](text); err != nil {
		return fmt.Errorf("the JSON of a reply's context (%w)", err)
	}
	return nil
}

// Schema describes it.
func (ContextText) Schema() string { return `{"type":"string","contentMediaType":"application/json"}` }

// kindNames are those of the kinds of value, from wire.KindRaw on.
var kindNames = []string{
	"raw", "string", "bool", "int8", "int16", "int32", "int64", "int128",
	"uint8", "uint16", "uint32", "uint64", "uint128", "float32", "float64",
}

// kindWidths are the sizes that they must have, with 0 for any.
var kindWidths = []int{0, 0, 1, 1, 2, 4, 8, 16, 1, 2, 4, 8, 16, 4, 8}

// nameOf returns the word for a number of the protocol, which counts from first.
func nameOf[N ~uint8](number, first N, names ...string) string {
	if i := int(number) - int(first); i >= 0 && i < len(names) {
		return names[i]
	}
	return "unknown"
}
